// The flags that decide what an artifact computes, which `compile` and `tank push` share.
#pragma once

#include "cli/command.h"
#include "tools/compile/model_request.h"

namespace camber::cli {

class ModelFlags {
 public:
  std::vector<Option> added_to(std::vector<Option> options);

  ModelRequest request(const std::vector<Path>& files) const;

 private:
  ModelRequest request_;
  std::vector<std::string> shapes_;
  std::vector<std::string> bindings_;
  std::vector<std::string> states_;
  std::vector<std::string> settings_;
};

}  // namespace camber::cli
