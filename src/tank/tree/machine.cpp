#include "tank/tree/machine.h"

#include "artifact/reader.h"

namespace camber::tank {

std::optional<std::string> Machine::misfit_of(const Path& artifact, const std::string& name) {
  std::optional<Artifact> opened;
  try {
    opened.emplace(artifact);
  } catch (const Error& error) {
    return error.what();  // as when a later release compiled it
  }
  return obstacle_to([&] { choose(opened->plan(), name); });
}

std::optional<std::string> obstacle_to(const std::function<void()>& attempt) {
  try {
    attempt();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::BadInput || error.kind() == ErrorKind::Internal) throw;
    return error.what();
  }
}

}  // namespace camber::tank
