#include <algorithm>

#include "compiler/backends/cpu/tasks.h"
#include "compiler/backends/cpu/tilings.h"
#include "compiler/ir/reductions.h"

namespace camber::codegen::cpu {

using namespace ir;

std::vector<Tiling> loop_tilings(const Site& site) {
  constexpr int64_t kWorkPerElement = 24;  // in multiply-adds, to move an element from another core's cache
  const Node& node = site.node;
  // A single result has no loop to share.
  if (node.shape.count().bound() <= (has_two_values(node) ? 2 : 1)) return {{.grid = {1}}};
  Size tasks =
      tasks_for(site, (node.operands.empty() ? node.shape : node.operands[0].domain).count() * kWorkPerElement);
  // Tasks share the outermost loop that is long enough. If they share an inner one, each walks through all the memory.
  const Size outer = *std::ranges::find_if(node.shape, [](const Size& extent) { return extent.bound() > 1; });
  if (tasks.is_constant() && outer.is_constant() && 2 * outer > tasks) tasks = smaller(tasks, outer);
  return {{.grid = {tasks}, .tasks = tasks}};
}

std::vector<Tiling> row_tilings(const Site& site) {
  constexpr int64_t kWorkPerElement = 32;  // scalar code with branches
  const Size tasks = smaller(site.node.shape.between(0, -1).count(),
                             tasks_for(site, site.node.operands[0].domain.count() * kWorkPerElement));
  return {{.grid = {tasks}, .tasks = tasks}};
}

}  // namespace camber::codegen::cpu
