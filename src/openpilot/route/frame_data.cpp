#include "openpilot/route/frame_data.h"

#include <algorithm>

namespace camber::replay {
namespace {

bool starts_like_json(const Path& path) {
  Lines lines(path);
  while (const std::optional<std::string> line = lines.next()) {
    const std::string_view text = trimmed(*line);
    if (!text.empty()) return text.starts_with('{') || text.starts_with("[{") || text == "[";
  }
  return false;
}

}  // namespace

template <class Read>
auto FrameData::naming_the_place(const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    fail(error.kind(), "cannot read the frame data {}: {}{}", quoted_path(path_),
         lines_ ? formatted("line {}: ", lines_->number()) : "", error.what());
  }
}

FrameData::FrameData(Path path) : path_(std::move(path)) {
  naming_the_place([&] {
    const bool is_json = path_.extension() == ".jsonl" || starts_like_json(path_);
    Lines& lines = lines_.emplace(path_);
    next_row_ = is_json ? json_rows(lines) : csv_rows(lines, quantity_named);
    first_row_ = next_row_();
    if (first_row_) take_columns_from(*first_row_);
    if (given_.empty()) {
      lines_.reset();
      reject("it has no row of {}", joined(quantities(), ", ", [](const Quantity& each) { return each.name; }));
    }
  });
}

bool FrameData::read(Conditions& conditions) {
  return naming_the_place([&] {
    const std::optional<Row> row = first_row_ ? std::exchange(first_row_, std::nullopt) : next_row_();
    if (row) read_row(*row, conditions);
    return row.has_value();
  });
}

const Quantity* FrameData::quantity_of(const std::string& column) {
  const auto [entry, is_new] = columns_.try_emplace(column);
  if (is_new) entry->second = quantity_named(column);
  return entry->second;
}

std::set<std::string_view> FrameData::quantities_in(const Row& row) {
  std::set<std::string_view> names;
  for (const Cell& cell : row) {
    const Quantity* quantity = quantity_of(cell.column);
    if (quantity != nullptr && !names.insert(quantity->name).second) {
      reject("{} is a second column of {}", in_quotes(cell.column), quantity->name);
    }
  }
  return names;
}

void FrameData::take_columns_from(const Row& row) {
  given_ = quantities_in(row);
  for (const Cell& cell : row) {
    if (cell.column.empty() || quantity_of(cell.column) != nullptr) continue;
    // To ignore "speed_mph" would be to replay a standing car.
    const Quantity* meant = quantity_resembling(cell.column);
    if (meant != nullptr && !given_.contains(meant->name)) {
      const std::string_view unit = meant->units.substr(0, meant->units.find(' '));
      reject("if the column {} is {}{}{}, name it so; if it is something else, name it otherwise",
             in_quotes(cell.column), meant->name, unit.empty() ? "" : " in ", unit);
    }
    const Quantity* first_of_list = quantity_resembling(cell.column + "[0]");
    if (first_of_list != nullptr && !given_.contains(first_of_list->name)) {
      reject("the column {} must be a JSON list, or the three columns roll, pitch and yaw", in_quotes(cell.column));
    }
    ignored_.push_back(cell.column);
  }
}

void FrameData::read_row(const Row& row, Conditions& conditions) {
  if (const std::set<std::string_view> names = quantities_in(row); names != given_) {
    reject("it gives {}, where the first row gives {}", names.empty() ? "nothing" : joined(names), joined(given_));
  }
  for (const Cell& cell : row) {
    const Quantity* quantity = quantity_of(cell.column);
    if (quantity == nullptr) continue;
    if (cell.text.empty()) reject("its {} is empty, and every frame needs one", in_quotes(cell.column));
    try {
      quantity->read(cell.text, conditions);
    } catch (const Error& error) {
      reject("the {} {} {}", quantity->name, in_quotes(cell.text.substr(0, 60)), error.what());
    }
  }
  ++rows_read_;
}

}  // namespace camber::replay
