// What the tank needs of the compiler and the runtime. Its caller supplies it.
#pragma once

#include "tank/tree/manifest.h"

namespace camber::tank {

// An artifact gave other outputs than the golden ones.
class Mismatch : public Error {
 public:
  explicit Mismatch(const std::string& message) : Error(ErrorKind::BadInput, message) {}
};

// Each function throws an Error that says why, where it cannot do its job.
class Machine {
 public:
  virtual ~Machine() = default;

  // The one of the plan's variants that a load would run. `name` is for messages.
  virtual const Variant& choose(const Plan& plan, const std::string& name) = 0;

  // Returns if compile() has the tools that it needs, and this machine would run the result.
  virtual void require_compiler() = 0;

  virtual void compile(const Manifest& manifest, const std::vector<Path>& models, const std::optional<Path>& bound,
                       const Path& artifact) = 0;

  // Gives how the outputs differ, if they do.
  virtual std::optional<std::string> check(const Path& artifact, const Path& inputs, const Path& golden) = 0;
};

}  // namespace camber::tank
