#include "task/state/source_identity.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "task/plan/column_names.h"

namespace rowlift {
namespace {

constexpr size_t kMostRelations = 50;
constexpr std::array<const char*, 4> kSqlParts = {"query", "where", "expression",
                                                  "destination_where"};

// Salted and slow, as a password's would be. The tasks of one table share a salt, so that a
// renamed one can be recognised.
std::string digest_of(const TaskSpec& spec, std::string_view sql) {
  constexpr int kRounds = 10'000;
  const std::string salt = "rowlift " + to_lower(spec.destination.table.name);
  std::array<unsigned char, 16> digest{};
  if (PKCS5_PBKDF2_HMAC(sql.data(), static_cast<int>(sql.size()),
                        reinterpret_cast<const unsigned char*>(salt.data()),
                        static_cast<int>(salt.size()), kRounds, EVP_sha256(), digest.size(),
                        digest.data()) != 1) {
    throw Error(ErrorCode::internal_error, "OpenSSL could not compute a digest",
                "Check that its configuration allows PBKDF2 with SHA-256.");
  }
  return to_hex({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

bool is_sql(std::string_view part) { return std::ranges::find(kSqlParts, part) != kSqlParts.end(); }

// Each part of the identity, with its variables expanded. One that does not apply is empty.
std::vector<std::pair<std::string, std::string>> identity_parts(const Task& task) {
  const TaskSpec& spec = task.spec;
  const Selection& selection = spec.source.selection;
  const std::string column =
      spec.watermark.column
          ? task.source_info.columns[incremental_column(spec, task.source_info)].name
          : "";
  std::string expression;
  for (const Expression& candidate : selection.expressions) {
    if (same_ignoring_case(candidate.name, column)) expression = candidate.sql;
  }
  return {{"server", task.source_info.server},
          {"table", selection.table ? selection.table->display() : ""},
          {"query", selection.query},
          {"where", selection.where},
          {"column", column},
          {"expression", expression},
          {"destination_where", spec.destination.where},
          {"row_security", selection.applies_row_security ? "apply" : ""}};
}

std::string text_at(const Json& object, const std::string& key) {
  return object.contains(key) && object.at(key).is_string() ? object.at(key).get<std::string>()
                                                            : "";
}

std::string shown_part(const std::string& text) {
  return excerpt(json_line(text.empty() ? Json(nullptr) : Json(text)));
}

// The same name may come to mean another table, when the search path changes.
std::optional<std::string> change_of_relations(const Task& task, const Json& source) {
  const std::vector<TableName>& now = task.source_info.relations;
  for (const Json& relation : source.value("relations", Json::array())) {
    const TableName old{text_at(relation, "schema"), text_at(relation, "name")};
    const auto namesake = std::ranges::find(now, old.name, &TableName::name);
    if (namesake != now.end() && std::ranges::find(now, old) == now.end())
      return "it read " + old.display() + " and now reads " + namesake->display();
  }
  return {};
}

}  // namespace

StoredSql stored_sql(const TaskSpec& spec, const std::string& expanded) {
  const std::string written = spec.as_written(expanded);
  return {std::string(trim(written)), written == expanded ? "" : digest_of(spec, trim(expanded))};
}

bool is_same_sql(const TaskSpec& spec, const StoredSql& stored, const std::string& expanded) {
  return stored.digest.empty() ? stored.written == trim(expanded)
                               : stored.digest == digest_of(spec, trim(expanded));
}

Json describe_source(const Task& task) {
  Json source = Json::object();
  Json digests = Json::object();
  for (const auto& [part, text] : identity_parts(task)) {
    if (text.empty() &&
        (part == "expression" || part == "destination_where" || part == "row_security"))
      continue;
    const StoredSql stored = is_sql(part) ? stored_sql(task.spec, text) : StoredSql{text};
    source[part] = text.empty() ? Json(nullptr) : Json(stored.written);
    if (!stored.digest.empty()) digests[part] = stored.digest;
  }
  if (!digests.empty()) source["digests"] = digests;
  const std::vector<TableName>& relations = task.source_info.relations;
  // A table comes before its partitions.
  const size_t most = task.spec.source.selection.table ? 1 : kMostRelations;
  for (size_t at = 0; at < std::min(relations.size(), most); ++at)
    source["relations"].push_back({{"schema", relations[at].schema}, {"name", relations[at].name}});
  return source;
}

Json shown_source(const TaskSpec& spec, const StoredState& stored) {
  Json source = stored.source;
  source.erase("digests");
  source.erase("relations");
  if (!stored.has_expanded_sql || spec.written_sql.empty()) return source;
  for (const char* part : kSqlParts) {
    const std::string text = text_at(source, part);
    if (text.empty()) continue;
    const auto piece = std::ranges::find_if(
        spec.written_sql, [&](const auto& sql) { return trim(sql.first) == text; });
    source[part] = piece != spec.written_sql.end() ? trim(piece->second) : "(not shown)";
  }
  return source;
}

std::optional<std::string> change_of_source(const Task& task, const StoredState& stored) {
  const Json digests = stored.source.value("digests", Json::object());
  Names changes;
  for (const auto& [part, text] : identity_parts(task)) {
    // A run that begins to go by the policies sees no row that earlier ones did not.
    if (part == "row_security" && !text.empty()) continue;
    if (is_same_sql(task.spec, {text_at(stored.source, part), text_at(digests, part)}, text))
      continue;
    const std::string old = text_at(shown_source(task.spec, stored), part);
    const std::string now(trim(is_sql(part) ? task.spec.as_written(text) : text));
    changes.push_back(old == now ? "a variable in its " + part + " has another value"
                                 : "its " + part + " was " + shown_part(old) + " and is now " +
                                       shown_part(now));
  }
  return changes.empty() ? change_of_relations(task, stored.source) : join(changes, "; ");
}

void require_same_source(const Task& task, const StoredState& stored) {
  if (const std::optional<std::string> change = change_of_source(task, stored)) {
    refuse_other_source(
        task, *change,
        "Read from the start with `rowlift state reset FILE`. If no row below the watermark is "
        "new, keep it with `rowlift state adopt FILE`. Or give this task a name of its own.");
  }
}

void refuse_other_source(const Task& task, const std::string& change, const std::string& hint) {
  throw Error(ErrorCode::source_changed,
              "the watermark of task " + task.spec.name + " belongs to another source: " + change,
              hint);
}

}  // namespace rowlift
