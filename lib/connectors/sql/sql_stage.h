#pragma once

#include <memory>

#include "connectors/sql/staging.h"

namespace rowlift::sql {

// Makes the bulk path into a temporary table, whose quoted name it is given.
using MakeStageWriter = std::function<std::unique_ptr<RowWriter>(const std::string& table)>;

std::unique_ptr<Stage> make_stage(Session& session, const Dialect& dialect, const Layout& layout,
                                  int number, RejectSink reject,
                                  const MakeStageWriter& make_writer);

}  // namespace rowlift::sql
