// How much accuracy each layer loses under `fast`.
#pragma once

#include "compiler/model.h"
#include "tools/verify/verify.h"

namespace camber {

// The layers that lose any, the worst first, in one step from zeroed states. The model has no free size. Layers inside
// a loop that is not unrolled are not measured.
std::vector<LayerLoss> losses_under_fast(Model model, const std::vector<Tensor>& inputs, const std::string& device,
                                         const std::string& target);

}  // namespace camber
