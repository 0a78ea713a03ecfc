// A fused node's origin lists the model's names for all that it computes.
#pragma once

#include <string>
#include <string_view>

namespace camber::ir {

// Each name once, in order.
std::string joined_origins(std::string earlier, std::string_view later);

}  // namespace camber::ir
