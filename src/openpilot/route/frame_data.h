// A CSV or JSON Lines file with one row of conditions for each frame.
#pragma once

#include <map>
#include <set>

#include "io/tables/table.h"
#include "openpilot/route/conditions.h"

namespace camber::replay {

// Whatever is wrong is bad input, and is named with its file, line and column.
class FrameData {
 public:
  explicit FrameData(Path path);
  FrameData(const FrameData&) = delete;
  FrameData& operator=(const FrameData&) = delete;

  const Path& path() const { return path_; }
  const std::set<std::string_view>& given() const { return given_; }    // the names of its quantities
  const std::vector<std::string>& ignored() const { return ignored_; }  // and of its other columns
  int64_t rows_read() const { return rows_read_; }

  // Changes only the quantities that it has. Returns false at the end.
  bool read(Conditions& conditions);

 private:
  const Quantity* quantity_of(const std::string& column);
  std::set<std::string_view> quantities_in(const Row& row);
  void take_columns_from(const Row& row);
  void read_row(const Row& row, Conditions& conditions);
  template <class Read>
  auto naming_the_place(const Read& read);

  Path path_;
  std::optional<Lines> lines_;
  RowReader next_row_;
  std::optional<Row> first_row_;  // until it is read
  std::map<std::string, const Quantity*> columns_;
  std::set<std::string_view> given_;
  std::vector<std::string> ignored_;
  int64_t rows_read_ = 0;
};

}  // namespace camber::replay
