#include "connector/target_definition.h"

#include "connector/definition_change.h"
#include "core/error.h"

namespace rowlift {
namespace {

[[noreturn]] void refuse_altered(const TableName& target, const std::string& detail) {
  throw Error(ErrorCode::transaction_conflict,
              target.display() + " was altered while the pipeline ran" + detail,
              "Run the pipeline again.");
}

}  // namespace

void TargetDefinition::confirm(std::string stamp, TableInfo table,
                               const std::vector<ColumnInfo>& added) {
  TableInfo before_adding = table;
  std::erase_if(before_adding.columns, [&](const ColumnInfo& column) {
    return position_of(added, column.name) && !position_of(table_.columns, column.name);
  });
  if (const auto change = change_of_definition(table_, before_adding))
    refuse_altered(table_.name, ": " + *change);
  table_ = std::move(table);
  stamp_ = std::move(stamp);
}

void TargetDefinition::require(const std::string& stamp) const {
  if (stamp != stamp_) refuse_altered(table_.name, "");
}

}  // namespace rowlift
