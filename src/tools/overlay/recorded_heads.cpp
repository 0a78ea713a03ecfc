#include "tools/overlay/recorded_heads.h"

#include <algorithm>

#include "openpilot/overlay/heads.h"
#include "openpilot/step/plan.h"
#include "tools/diff/units.h"

namespace camber::diff {
namespace {

struct Head {
  const char* name;
  Shape shape;
};

bool has(const Rows& rows, const Head& head) {
  if (!rows.file.has(head.name)) return false;
  const Shape whole = ArrayReader(rows.file, head.name).shape();
  return !whole.empty() && whole[0] > rows.chosen.back() && FrameReader(rows, head.name).shape() == head.shape;
}

Head plan_head() { return {kPlan, {openpilot::kPlanRows, openpilot::kPlanColumns}}; }

// The heads of a group are of use only together.
std::vector<std::vector<Head>> drawn_heads() {
  return {{plan_head()},
          {{"lane_lines", {4, kLinePoints, 2}}},
          {{"lane_lines_prob", {8}}},
          {{"road_edges", {2, kLinePoints, 2}}, {"road_edges_stds", {2, kLinePoints, 2}}},
          {{"lead", {3, 6, 4}}, {"lead_prob", {3}}}};
}

}  // namespace

RecordedHeads::RecordedHeads(const Rows& rows) {
  for (const std::vector<Head>& group : drawn_heads()) {
    if (!std::ranges::all_of(group, [&](const Head& head) { return has(rows, head); })) continue;
    for (const auto& [name, shape] : group) columns_.emplace_back(rows, name).values = result_.add(name, shape);
  }
}

const openpilot::Result& RecordedHeads::at(int64_t index) {
  for (auto& [reader, values] : columns_) {
    const std::vector<double> row = reader.read(index, std::ssize(values)).to_doubles();
    std::ranges::transform(row, values.begin(), [](double value) { return static_cast<float>(value); });
  }
  return result_;
}

void require_plan(const Rows& rows) {
  if (has(rows, plan_head())) return;
  reject("{} has no path to draw: its {} must be {} in each frame", in_quotes(rows.file.path().string()),
         in_quotes(kPlan), to_string(plan_head().shape));
}

}  // namespace camber::diff
