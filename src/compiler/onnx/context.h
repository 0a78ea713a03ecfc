#pragma once

#include <string>

#include "base/error.h"

namespace camber::onnx {

// Runs `action`, and starts the message of any error with `place`, such as a file or a node.
template <class Action>
auto within(const std::string& place, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", place, error.what());
  }
}

}  // namespace camber::onnx
