// Child processes, started from an argument vector and never through a shell.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"

namespace camber {

// An executable on PATH, or `name` itself if it holds a slash.
std::optional<Path> find_program(const std::string& name);

struct ProcessResult {
  bool succeeded = false;
  std::string output;  // stdout and stderr together, and the signal if one ended it
};

// Runs `command` to its end with no standard input. Safe to call from several threads.
ProcessResult run_process(const std::vector<std::string>& command);

}  // namespace camber
