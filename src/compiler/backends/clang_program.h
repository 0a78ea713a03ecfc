// This machine's clang, for the toolchains that run it.
#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace camber::codegen {

class ClangProgram {
 public:
  // Finds clang 18 or newer, or says what to install.
  ClangProgram();

  const std::string& version() const { return version_; }
  void run(const std::vector<std::string>& arguments, std::string_view doing) const;

 private:
  Path path_;
  std::string version_;
};

}  // namespace camber::codegen
