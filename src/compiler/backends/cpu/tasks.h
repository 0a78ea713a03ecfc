// How finely a node is cut up, for the threads and for the cache. The tilings of every family share these rules.
#pragma once

#include "compiler/backends/cpu/tile_loops.h"

namespace camber::codegen::cpu {

inline bool is_fused(const Site& site) { return site.group.bands > 0; }

// How many tasks are worth making of this much work, counted in multiply-adds or their like.
ir::Size tasks_for(const Site& site, const ir::Size& work);

// The tasks that share each band's columns. Together they come to a multiple of `tasks`, since with 18 tasks 16 threads
// would take as long as with 32. More of them cost little: a thread packs a band once for all of its own.
ir::Size column_tasks_for(const ir::Size& tasks, const ir::Size& bands);

// As register_tiles() takes them.
int64_t even_column_tasks(const ir::Size& tasks, const ir::Size& bands);

// Where the work is enough for every core, each gets a few tasks, so that the others can relieve one that lags.
ir::Size with_spare_tasks(const Site& site, const Tiling& tiling, const ir::Size& column_tasks);

// The nearest count that threads share evenly, if there can be that many.
ir::Size even_bands(const Site& site, const ir::Size& wanted, const ir::Size& most);

// The floats that fill so many sixteenths of the cache.
int64_t cached_floats(const Site& site, int64_t sixteenths);

// The rows that a band needs for the time of fetching the weights again to be lost in that of multiplying by them.
int64_t rows_to_hide_weights(const Site& site, const TileLoops& loops);

}  // namespace camber::codegen::cpu
