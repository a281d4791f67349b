#include "connectors/mysql/binlog/cascades.h"

#include <algorithm>
#include <deque>

#include "connectors/mysql/binlog/compression.h"
#include "connectors/mysql/binlog/row_decoder.h"
#include "connectors/mysql/table_text.h"
#include "core/text.h"

namespace rowlift::binlog {
namespace {

using mysql::Tokens;

struct Reference {
  std::string name;
  Names columns;
  TableName parent;
  Names parent_columns;
  bool deletes_on_delete = false;
  bool updates_on_delete = false;
  bool updates_on_update = false;
};

struct Definition {
  Names columns;
  std::vector<Reference> references;
  bool is_hidden = false;
};

Names take_list(Tokens& in) {
  Names names;
  in.take("(");
  for (Tokens list = in.take_until(")"); !list.at_end(); list.take(","))
    names.push_back(to_lower(list.take_text()));
  return names;
}

Reference parse_reference(Tokens in, const std::string& database) {
  Reference reference;
  if (in.take("constraint")) reference.name = in.take_text();
  in.take_all({"foreign", "key"});
  reference.columns = take_list(in);
  in.take("references");
  reference.parent = in.take_table(database);
  reference.parent_columns = take_list(in);
  while (in.skip_past("on")) {
    const bool on_delete = in.take("delete");
    in.take("update");
    if (on_delete && in.take("cascade")) {
      reference.deletes_on_delete = true;
    } else if (in.take_any({"cascade", "set"})) {
      (on_delete ? reference.updates_on_delete : reference.updates_on_update) = true;
    }
  }
  return reference;
}

// Empty for a table that is gone, or that the user may not see.
Definition definition_of(mysql::Connection& connection, const TableName& table) {
  Definition definition;
  try {
    for (const mysql::TableClause& clause : mysql::clauses_of(connection, table)) {
      if (clause.has("foreign")) {
        definition.references.push_back(parse_reference(Tokens(clause.words), table.schema));
      } else if (!clause.words.empty() && clause.words[0].sort == mysql::Token::Sort::quoted_name) {
        definition.columns.push_back(to_lower(clause.words[0].text));
      }
    }
  } catch (const Error& error) {
    definition.is_hidden = error.code() == ErrorCode::permission_denied;
    if (!definition.is_hidden && error.code() != ErrorCode::table_not_found) throw;
  }
  return definition;
}

// Adds what `reference` carries on to the changes of `child` that matter. False if nothing is new.
bool extend(Cascade& parent, const Cascade& child, const Reference& reference) {
  const auto matters = [&](const std::string& column) { return contains(child.on_update, column); };
  const bool update_matters = std::ranges::any_of(reference.columns, matters);
  bool grew = false;
  if ((reference.deletes_on_delete && child.on_delete) ||
      (reference.updates_on_delete && update_matters)) {
    grew = !std::exchange(parent.on_delete, true);
  }
  if (!reference.updates_on_update || !update_matters) return grew;
  for (const std::string& column : reference.parent_columns) {
    if (contains(parent.on_update, column)) continue;
    parent.on_update.push_back(column);
    grew = true;
  }
  return grew;
}

}  // namespace

bool Cascade::is_set_off(const Rows& rows, std::string_view definition) const {
  if (rows.kind == RowsKind::deleted) return on_delete;
  if (rows.kind == RowsKind::inserted || on_update.empty()) return false;
  if (!rows.has_every_column || rows.columns != columns.size()) return true;
  Buffer inflated;
  if (rows.compressed) append_inflated_event(rows.images, inflated);
  Transcoders none({});
  const RowDecoder decoder({}, {}, parse_columns(definition), none);
  Image before;
  Image after;
  for (ByteReader images(rows.compressed ? inflated.view() : rows.images); !images.at_end();) {
    decoder.split(images, before);
    decoder.split(images, after);
    for (size_t at = 0; at < before.size() && at < columns.size(); ++at) {
      if (before[at] != after[at] && contains(on_update, columns[at])) return true;
    }
  }
  return false;
}

std::vector<Cascade> find_cascades(mysql::Connection& connection, const TableName& table) {
  std::vector<Cascade> found;
  const Definition own = definition_of(connection, table);
  std::deque<std::pair<Cascade, Definition>> children;
  children.emplace_back(Cascade{.on_delete = true, .on_update = own.columns}, own);
  for (; !children.empty(); children.pop_front()) {
    const auto& [child, definition] = children.front();
    for (const Reference& reference : definition.references) {
      const auto known = std::ranges::find(found, reference.parent, &Cascade::parent);
      Cascade parent =
          known != found.end()
              ? *known
              : Cascade{reference.parent, child.key.empty() ? reference.name : child.key};
      if (!extend(parent, child, reference)) continue;
      Definition above = definition_of(connection, parent.parent);
      parent.is_hidden = above.is_hidden;
      parent.columns = above.columns;
      (known != found.end() ? *known : found.emplace_back()) = parent;
      children.emplace_back(std::move(parent), std::move(above));
    }
  }
  return found;
}

}  // namespace rowlift::binlog
