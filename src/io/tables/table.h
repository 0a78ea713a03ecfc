// Rows of named cells, from CSV or JSON Lines. Blank rows are passed over.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/tables/lines.h"

namespace camber::replay {

struct Cell {
  std::string column;
  std::string text;
};

using Row = std::vector<Cell>;

// Gives nothing at the end. A rejection is worded to follow the number of the last line read.
using RowReader = std::function<std::optional<Row>()>;

// The header is the first line with a column that `is_known`, so a title may stand above it. Commas, semicolons or tabs
// part the cells, whichever gives the most known columns. `lines` must outlive the reader, as it must the next one.
RowReader csv_rows(Lines& lines, const std::function<bool(std::string_view column)>& is_known);

// A list gives one cell for each element, named "key[0]" and so on.
RowReader json_rows(Lines& lines);

}  // namespace camber::replay
