// clang and lld, for the toolchains that run them: the one that is named, the one inside zig, or the system's.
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
  void compile(const std::vector<std::string>& arguments, std::string_view doing) const;

  // Makes a shared object of nothing but `objects`. `options` are the linker's.
  void link(std::string_view triple, const std::vector<std::string>& options, const std::vector<Path>& objects,
            const Path& output) const;

 private:
  bool adopt(const std::string& name, bool is_zig);
  void run(const std::vector<std::string>& arguments, std::string_view doing) const;

  Path path_;
  bool is_zig_ = false;
  std::string version_;
};

}  // namespace camber::codegen
