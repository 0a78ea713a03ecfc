// Finding the first ONNX node at which an artifact and the interpreter part.
#pragma once

#include <string>
#include <vector>

#include "io/arrays/npz.h"
#include "tools/verify/comparison.h"
#include "tools/verify/verify.h"

namespace camber {

// One line that names the node, or says that none was found. `variant` is the one that failed `criterion`,
// on the `given` inputs if there are any.
std::string first_differing_node(const std::vector<Path>& onnx, const Plan& plan, const Variant& variant,
                                 const Criterion& criterion, const std::vector<NamedTensor>& given,
                                 const VerifyOptions& options);

}  // namespace camber
