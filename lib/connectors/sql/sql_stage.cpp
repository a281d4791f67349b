#include "connectors/sql/sql_stage.h"

#include "connectors/sql/steps.h"
#include "core/text.h"

namespace rowlift::sql {
namespace {

class SqlStage final : public Stage {
 public:
  SqlStage(Session& session, const Dialect& dialect, const Layout& layout, int number,
           RejectSink reject, const MakeStageWriter& make_writer)
      : stage_(session, dialect, layout, number, std::move(reject)),
        writer_(make_writer(stage_.staged)) {}

  void create() override { stage_.create(); }
  RowWriter& writer() override { return *writer_; }
  void seal(int64_t last_ordinal) override { stage_.seal(last_ordinal); }
  void take_keys_from(const Stage& keys) override {
    stage_.take_keys_from(dynamic_cast<const SqlStage&>(keys).stage_);
  }
  void drop() override { stage_.drop(); }

  void keep_key(int64_t ordinal, const TextRow& key) override {
    std::string values = std::to_string(-ordinal);
    for (size_t at = 0; at < key.size(); ++at) {
      if (!key[at]) return;
      values += ", " + stage_.dialect.literal(stage_.layout.columns[stage_.layout.key[at]].type,
                                              cell(key, at));
    }
    // A key that the stage refuses cannot be in the table either.
    stage_.session.attempt([&] {
      stage_.session.execute("INSERT INTO " + stage_.staged + " (" + kOrdinal + ", " +
                             stage_.dialect.list(stage_.key) + ") VALUES (" + values + ")");
    });
  }

  int64_t fill(const std::string& select, const Names& columns, int64_t last_ordinal) override {
    return stage_.session.execute(stage_.dialect.fill(
        stage_.staged, names_of(stage_.layout.columns), select, columns, last_ordinal));
  }

  bool has_difference(size_t column, size_t other) override {
    const Type& type = stage_.layout.columns[column].type;
    const std::string left = stage_.column("s", column);
    const std::string right = stage_.column("s", other);
    const Dialect& dialect = stage_.dialect;
    return has_row(type.kind == Kind::text
                       ? dialect.fingerprint(type, left) + " <> " + dialect.fingerprint(type, right)
                       : left + " <> " + right);
  }

  bool has_nulls(size_t column) override {
    return has_row(stage_.column("s", column) + " IS NULL");
  }

  std::optional<std::string> greatest(size_t column) override {
    const std::string value = stage_.column("s", column);
    return stage_.session.first_value(
        "SELECT " + stage_.dialect.as_text(stage_.layout.columns[column].type, value) + " FROM " +
        stage_.staged + " s WHERE " + value + " IS NOT NULL ORDER BY " + value + " DESC LIMIT 1");
  }

  Lookalikes find_lookalikes() override { return sql::find_lookalikes(stage_); }
  void reject_lookalikes(const Stage& source_keys, bool complete) override {
    sql::reject_lookalikes(stage_, dynamic_cast<const SqlStage&>(source_keys).stage_, complete);
  }
  int64_t save_stored_rows() override { return sql::save_stored_rows(stage_); }
  int64_t restore_kept_rows() override { return sql::restore_kept_rows(stage_); }
  void confine() override { sql::confine(stage_); }
  Share count_missing() override { return sql::count_missing(stage_); }
  int64_t remove_repeats() override { return sql::remove_repeats(stage_); }
  Matched drop_stored(const RowMatch& match) override { return sql::drop_stored(stage_, match); }
  std::vector<size_t> unmatched_columns(const RowMatch& match) override {
    return sql::unmatched_columns(stage_, match);
  }
  void drop_superseded(std::optional<size_t> stamp, const Stage* newer) override {
    sql::drop_superseded(
        stage_, stamp, newer == nullptr ? nullptr : &dynamic_cast<const SqlStage&>(*newer).stage_);
  }
  TextRow values_of_absent_keys(const ColumnInfo& column, const std::optional<std::string>& highest,
                                int64_t limit) override {
    return sql::values_of_absent_keys(stage_, column, highest, limit);
  }
  int64_t insert_all() override { return sql::insert_all(stage_); }
  Changes merge() override { return sql::merge(stage_); }
  int64_t delete_missing(bool spare_referenced) override {
    return sql::delete_missing(stage_, spare_referenced);
  }
  Changes add_versions(const std::string& instant) override {
    return sql::add_versions(stage_, instant);
  }
  int64_t expire_missing(const std::string& instant) override {
    return sql::expire_missing(stage_, instant);
  }

 private:
  bool has_row(const std::string& condition) {
    return stage_.session.has_row(stage_.staged + " s WHERE " + condition);
  }

  Staging stage_;
  std::unique_ptr<RowWriter> writer_;
};

}  // namespace

std::unique_ptr<Stage> make_stage(Session& session, const Dialect& dialect, const Layout& layout,
                                  int number, RejectSink reject,
                                  const MakeStageWriter& make_writer) {
  return std::make_unique<SqlStage>(session, dialect, layout, number, std::move(reject),
                                    make_writer);
}

}  // namespace rowlift::sql
