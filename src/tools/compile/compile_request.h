// `compile` and `retarget`, whole, for the command line and for Python.
#pragma once

#include "base/observer.h"
#include "tools/compile/model_request.h"

namespace camber {

struct ArtifactRequest {
  Path output;
  std::vector<std::string> targets;  // the host, if there are none
  bool tune = false;
  std::optional<int> chunks;
};

struct CompileRequest {
  ModelRequest model;
  ArtifactRequest artifact;
  bool retargetable = false;
  std::optional<Path> depfile;
  std::optional<Path> dump_folder;
  std::optional<int> jobs;
};

// Neither replaces a file that it reads.
void compile(const CompileRequest& request, const Observer& observer);
void retarget(const Path& retargetable, const ArtifactRequest& request, const Observer& observer);

}  // namespace camber
