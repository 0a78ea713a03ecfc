// The model that a command runs: an artifact, or an ONNX file, which is compiled into the cache first.
#pragma once

#include "artifact/plan.h"
#include "base/files.h"
#include "runtime/step.h"

namespace camber::cli {

// What the command knows of how an ONNX file is to be compiled.
struct OnnxUse {
  std::optional<Path> inputs;  // an .npz file, whose arrays settle the free sizes
  Properties shapes;
  bool openpilot = false;
};

struct Runnable {
  Path artifact;
  Descriptor cached;  // keeps that path valid
};

Runnable runnable(const Path& model, const LoadOptions& load, const OnnxUse& use);

// In full/, or refused by a build without the compiler.
Descriptor open_compiled(const Path& onnx, const LoadOptions& load, const OnnxUse& use);

}  // namespace camber::cli
