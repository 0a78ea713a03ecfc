// The IR as text, for --dump and for tests.
#pragma once

#include <string>

#include "compiler/ir/graph.h"

namespace camber::ir {

using camber::to_string;
std::string to_string(const Index& index);
std::string to_string(const Expr& expr);
std::string to_string(const Graph& graph);

}  // namespace camber::ir
