#include <csv.h>

#include <algorithm>
#include <memory>
#include <new>

#include "base/error.h"
#include "io/tables/table.h"

namespace camber::replay {
namespace {

using Cells = std::vector<std::string>;

// The cells of one row. Gives nothing if the text ends between quotes.
std::optional<Cells> split(std::string_view text, char separator) {
  csv_parser parser = {};
  csv_init(&parser, 0);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, csv_free);
  csv_set_delim(&parser, separator);
  const auto add_cell = [](void* cell, size_t size, void* cells) {
    static_cast<Cells*>(cells)->emplace_back(trimmed({static_cast<const char*>(cell), size}));
  };
  Cells cells;
  if (csv_parse(&parser, text.data(), text.size(), add_cell, nullptr, &cells) != text.size()) throw std::bad_alloc();
  csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);  // only now, so that a plain cell may hold a quote
  if (csv_fini(&parser, add_cell, nullptr, &cells) != 0) return std::nullopt;
  return cells;
}

// A quoted cell may hold line breaks, but not so many that a stray quote swallows the file.
Cells read_cells(Lines& lines, std::string text, char separator) {
  constexpr int64_t kMostLines = 1000;
  for (const int64_t first = lines.number();;) {
    if (std::optional<Cells> cells = split(text, separator)) return std::move(*cells);
    const std::optional<std::string> more = lines.next();
    if (!more || lines.number() - first > kMostLines) reject("a quote that opens on line {} is not closed", first);
    text += "\n" + *more;
  }
}

struct CsvRows {
  std::optional<Row> operator()() const {
    while (std::optional<std::string> line = lines->next()) {
      Cells cells = read_cells(*lines, std::move(*line), separator);
      if (std::ranges::all_of(cells, &std::string::empty)) continue;
      // Between commas, even an empty cell too many may be the work of a decimal comma.
      while (separator != ',' && cells.size() > header.size() && cells.back().empty()) cells.pop_back();
      if (cells.size() > header.size()) {
        reject("it has {} cells, but the header has {}{}", cells.size(), header.size(),
               separator == ',' ? "; a number with a decimal comma needs quotes" : "");
      }
      cells.resize(header.size());
      Row row;
      for (size_t i = 0; i < cells.size(); ++i) row.push_back({header[i], std::move(cells[i])});
      return row;
    }
    return std::nullopt;
  }

  Lines* lines;
  Cells header;
  char separator = ',';
};

}  // namespace

RowReader csv_rows(Lines& lines, const std::function<bool(std::string_view column)>& is_known) {
  const auto known_in = [&](const Cells& cells) { return std::ranges::count_if(cells, is_known); };
  CsvRows rows = {&lines};
  while (rows.header.empty()) {
    const std::optional<std::string> line = lines.next();
    if (!line) break;
    // Commas come last, since under a header of one column they can only be decimal ones.
    for (const char separator : {';', '\t', ','}) {
      const Cells cells = split(*line, separator).value_or(Cells());
      if (known_in(cells) > known_in(rows.header)) rows = {&lines, cells, separator};
    }
  }
  return rows;
}

}  // namespace camber::replay
