// Reading back what a driving model saw, from a recording.
#pragma once

#include <list>

#include "openpilot/step/result.h"
#include "tools/diff/alignment.h"

namespace camber::diff {

// The heads that an overlay draws, or those of them that have openpilot's shapes.
class RecordedHeads {
 public:
  explicit RecordedHeads(const Rows& rows);

  // Of the chosen frame `index`. Frames are asked for in order.
  const openpilot::Result& at(int64_t index);

 private:
  struct Column {
    Column(const Rows& rows, const std::string& name) : reader(rows, name) {}

    FrameReader reader;
    std::span<float> values;
  };

  std::list<Column> columns_;
  openpilot::Result result_;
};

// Bad input unless the recording has a plan in openpilot's shape.
void require_plan(const Rows& rows);

}  // namespace camber::diff
