#include "compiler/backends/cpu/tasks.h"

#include <bit>
#include <numeric>

namespace camber::codegen::cpu {

using namespace ir;

Size tasks_for(const Site& site, const Size& work) {
  if (is_fused(site)) return 1;
  const Size tasks = larger(smaller(work / site.target.launch_cost, site.launch.cores), 1);
  return tasks.is_constant() ? Size(std::bit_floor(static_cast<uint64_t>(tasks.coefficient()))) : tasks;
}

Size column_tasks_for(const Size& tasks, const Size& bands) {
  if (!tasks.is_constant() || !bands.is_constant()) return divide_up(tasks, bands);
  return tasks / std::gcd(tasks.coefficient(), bands.coefficient());
}

int64_t even_column_tasks(const Size& tasks, const Size& bands) {
  return tasks.is_constant() && bands.is_constant() ? int64_t{column_tasks_for(tasks, bands)} : 1;
}

Size with_spare_tasks(const Site& site, const Tiling& tiling, const Size& column_tasks) {
  constexpr int64_t kTasksForEach = 3;
  return column_tasks * (tiling.tasks == site.launch.cores && !has_run_time_sizes(site.node) ? kTasksForEach : 1);
}

Size even_bands(const Site& site, const Size& wanted, const Size& most) {
  if (!wanted.is_constant() || !most.is_constant()) return smaller(wanted, most);
  const int64_t cores = site.launch.cores;
  const auto near = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(wanted.coefficient() * 3 / 2)));
  const int64_t even = wanted <= cores ? near : (wanted.coefficient() + cores / 2) / cores * cores;
  return even <= most ? Size(even) : smaller(wanted, most);
}

int64_t cached_floats(const Site& site, int64_t sixteenths) {
  return site.target.cache_bytes * sixteenths / 16 / int64_t{sizeof(float)};
}

int64_t rows_to_hide_weights(const Site& site, const TileLoops& loops) {
  constexpr int64_t kLastLevelShare = 16;  // of the last cache, in sizes of a core's own
  const Size weights = loops.depth_count() * loops.columns;
  if (!weights.is_constant() || weights <= cached_floats(site, 8)) return 1;
  return weights <= kLastLevelShare * cached_floats(site, 16) ? 56 : 96;
}

}  // namespace camber::codegen::cpu
