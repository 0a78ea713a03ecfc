// The compiler from a model to its schedules. It needs no toolchain.
#pragma once

#include "compiler/targets.h"

namespace camber {

// Runs the passes, calling `after_pass` after each, and gives `visit` each target's schedule in turn.
void for_each_schedule(
    const Model& model, const CompileOptions& options,
    const std::function<void(const ResolvedTarget&, const codegen::Schedule&)>& visit,
    const passes::AfterPass& after_pass = [](std::string_view, const ir::Graph&) {});

}  // namespace camber
