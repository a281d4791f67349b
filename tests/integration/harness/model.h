#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace rowlift::test {

struct ModelRow {
  std::optional<int> id;
  std::optional<std::string> name;  // The destination takes three characters.
  int stamp = 0;

  bool operator==(const ModelRow&) const = default;
};

// The keys of a task that decide what a run does. Bad rows are always skipped.
struct ModelRules {
  std::string mode;
  bool keyed = false;  // Rows match by `id`. A keyed full_refresh is one that reconciles.
  bool watermark = false;
  int lookback = 0;
  bool expire_missing = false;
};

// The load modes as the manual states them, on rows in memory.
class Model {
 public:
  explicit Model(ModelRules rules) : rules_(std::move(rules)) {}

  // Returns the run's counters, as list_counters prints them.
  std::string run(const std::vector<ModelRow>& source);

  // As "id|name|stamp|is current", sorted.
  std::vector<std::string> rows() const;
  std::optional<int> watermark() const { return watermark_; }

 private:
  struct Version {
    ModelRow row;
    bool is_current = true;
  };

  std::vector<ModelRow> read(const std::vector<ModelRow>& source);
  std::vector<ModelRow> without_bad(const std::vector<ModelRow>& rows);
  std::vector<ModelRow> without_repeats(const std::vector<ModelRow>& rows);
  void retire_missing(const std::vector<ModelRow>& present);
  void write(const ModelRow& row);

  ModelRules rules_;
  std::vector<Version> table_;
  std::optional<int> watermark_;
  std::map<std::string, long> counters_;
};

}  // namespace rowlift::test
