// What the descriptions of artifacts and of ONNX files share.
#pragma once

#include "artifact/plan.h"
#include "base/files.h"
#include "cli/console.h"

namespace camber::cli {

using Row = std::vector<std::string>;

// A titled table, or nothing if there are no items.
template <class Items, class ToRow>
void print_section(std::string_view title, std::string_view alignment, const Items& items, const ToRow& to_row) {
  if (items.empty()) return;
  std::vector<Row> rows;
  rows.reserve(items.size());
  for (const auto& item : items) rows.push_back(to_row(item));
  print_line("\n{}", title);
  print_table(alignment, rows);
}

void print_properties(std::string_view title, const Properties& properties);
void print_slices(const std::vector<OutputSlice>& slices);

void inspect_onnx(const Path& file, bool as_json);

}  // namespace camber::cli
