#include "pipeline/origin.h"

#include "core/error.h"
#include "report/json_line.h"

namespace rowlift {

void Origin::set_columns(const std::vector<ColumnInfo>& from) {
  columns.clear();
  for (const ColumnInfo& column : from) columns.emplace_back(column.name, column.type.name);
}

// The state that holds it carries the version.
std::string Origin::encode() const {
  Json listed = Json::array();
  for (const auto& [name, type] : columns) listed.push_back(Json::array({name, type}));
  return json_line({{"pipeline", pipeline},
                    {"source", source},
                    {"target_id", target_id},
                    {"write_mode", write_mode},
                    {"key", key},
                    {"columns", listed},
                    {"accepts_change", accepts_change}});
}

Origin Origin::decode(std::string_view text) {
  try {
    const Json stored = Json::parse(text);
    Origin origin;
    stored.at("pipeline").get_to(origin.pipeline);
    stored.at("source").get_to(origin.source);
    stored.at("target_id").get_to(origin.target_id);
    stored.at("write_mode").get_to(origin.write_mode);
    stored.at("key").get_to(origin.key);
    stored.at("columns").get_to(origin.columns);
    stored.at("accepts_change").get_to(origin.accepts_change);
    return origin;
  } catch (const Json::exception&) {
    throw Error(ErrorCode::state_unreadable, "the position that is stored in the sink is damaged",
                "Start afresh with `rowlift state reset`.");
  }
}

}  // namespace rowlift
