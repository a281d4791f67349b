#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/converter.h"
#include "pipeline/route.h"

namespace rowlift {

// Makes a target's rows of a source's: picks, converts and checks them, and adds the metadata. It
// serves one shape of the source and one layout of the target.
class RowMapper {
 public:
  struct Refusal {
    std::string column;
    std::string reason;
  };
  using Refusals = std::map<size_t, Refusal>;  // By row.

  RowMapper(const Route& route, const SourceTable& shape);

  // Of the rows at `picked`, which rise. The result lasts until the next call. Throws row_error;
  // or, given `refusals`, lists there the rows that do not fit, and then returns nothing of use.
  TargetRows map(const TableChanges& changes, std::span<const size_t> picked,
                 Refusals* refusals = nullptr);

  std::vector<std::string> warnings() const;

 private:
  // Where one of the target's columns comes from. With neither source, it is NULL.
  struct Feed {
    std::optional<size_t> source;
    std::optional<Metadata> metadata;
    std::optional<Converter> converter;
    bool in_key = false;
    Column built;
  };

  const Column& gather(Feed& feed, const Batch& batch, std::span<const size_t> picked) const;
  void add_metadata(Metadata what, const TableChanges& changes, size_t row, Column& column) const;
  void check(size_t at, const Column& column, const TableChanges& changes,
             std::span<const size_t> picked, Refusals* refusals) const;
  [[noreturn]] void refuse(const TableChanges& changes, size_t row, const Refusal& refusal) const;

  const Route& route_;
  const SourceTable shape_;
  const std::string source_name_;
  std::vector<Feed> feeds_;
  std::vector<Mark> marks_;
  std::vector<uint8_t> deleted_;
  std::vector<Converter::Failure> failures_;
  int64_t now_ = 0;
};

}  // namespace rowlift
