// `tank push`, whole, for the command line and for Python.
#pragma once

#include "base/observer.h"
#include "tank/record.h"
#include "tools/compile/model_request.h"

namespace camber {

struct PushRequest {
  tank::Selector id;
  ModelRequest model;
  Path folder;
  Properties meta;
  std::optional<std::string> catalogue;  // of sunnypilot's, to copy a bundle's names and settings from
  std::optional<std::string> bundle;
  std::vector<Path> golden;  // inputs and outputs, or none for the interpreter's
  std::vector<Path> artifacts;
  std::optional<Path> key;
  bool may_replace = false;
};

// Gives the entry's version. Throws tank::Mismatch, and leaves the tank as it was, if a pull would fail its goldens.
std::string push_entry(const PushRequest& request, const Observer& observer);

}  // namespace camber
