#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Makes one reduction of a mean and the variance about it, or of a maximum and the sum of exponentials below it. So
// every normalisation and softmax, whether it was an operator or spelled out, becomes that reduction and one map. A
// second value that is only divided by is stored as its reciprocal. Epilogues must be fused already.
void merge_statistics(ir::Graph& graph);

}  // namespace camber::passes
