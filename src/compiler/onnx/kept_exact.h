// Keeping the contractions of chosen nodes in float32 under `fast`.
#pragma once

#include <span>
#include <string>

#include "base/files.h"
#include "compiler/ir/graph.h"

namespace camber {

// No micro-kernel offers these sums, so the float32 ones serve them, as they serve any arithmetic. Fast ones take only
// plain float32, and passes never merge contractions whose sums differ.
inline constexpr ir::Arithmetic kKeptExactArithmetic = {DType::F32, DType::F32, DType::F64};

// Whether `fast` may compute the node in another way than `exact` does.
bool is_open_to_fast(const ir::Node& node);

// Rejects a name that no node of these files has, in a graph, a subgraph or a function.
void check_kept_names(std::span<const Path> files, std::span<const std::string> names);

}  // namespace camber
