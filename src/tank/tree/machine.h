// What the tank needs of the compiler and the runtime. Its caller supplies it.
#pragma once

#include <set>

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

  // For models that come without goldens: compiles them with a user's options, and has the interpreter write some.
  // The files go into `folder`, under the cache's names.
  virtual void build(const Manifest& recipe, const std::vector<Path>& models, const Path& folder) = 0;

  // The external data that a model names, relative to its folder, whether it is there or not.
  virtual std::set<Path> data_named_by(const Path& model) = 0;

  // Why an artifact does not run here, if it does not.
  std::optional<std::string> misfit_of(const Path& artifact, const std::string& name);
};

// Why `attempt` failed, if it did. A wrong device or target is the user's mistake, and is thrown on.
std::optional<std::string> obstacle_to(const std::function<void()>& attempt);

}  // namespace camber::tank
