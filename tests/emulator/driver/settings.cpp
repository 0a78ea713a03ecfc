#include "driver/settings.h"

#include <map>
#include <mutex>
#include <sstream>
#include <thread>

#include "image.h"

namespace camber::emulator {
namespace {

std::string setting(std::string_view name, const std::string& otherwise = "") {
  const char* value = std::getenv(formatted("CAMBER_EMULATOR_{}", name).c_str());
  return value == nullptr ? otherwise : value;
}

std::vector<std::string> items_of(const std::string& list) {
  std::istringstream stream(list);
  std::vector<std::string> items;
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

int count_use(const std::string& rule) {
  static std::mutex mutex;
  static auto& uses = *new std::map<std::string, int>;
  const std::scoped_lock lock(mutex);
  return ++uses[rule];
}

// A rule is CALL=AMOUNT for every call, or CALL=AMOUNT@N for the Nth alone.
double amount_due(std::string_view name, std::string_view call) {
  double due = 0;
  for (const std::string& rule : items_of(setting(name))) {
    const size_t equals = rule.find('='), at = rule.find('@');
    if (rule.substr(0, equals) != call && rule.substr(0, equals) + "_v2" != call) continue;
    if (at != std::string::npos && count_use(std::string(name) + rule) != std::stoi(rule.substr(at + 1))) continue;
    due = std::stod(rule.substr(equals + 1));
  }
  return due;
}

}  // namespace

std::vector<int> gpu_architectures() {
  std::vector<int> architectures;
  for (const std::string& item : items_of(setting("GPUS", "90"))) architectures.push_back(std::stoi(item));
  return architectures;
}

int driver_version() { return std::stoi(setting("DRIVER", std::to_string(kToolkitVersion))); }

// None by default, so that no launch asks for more than it uses, which would hide an overrun.
int shared_bytes_of_core() { return std::stoi(setting("SHARED", "0")); }

unsigned seed() { return std::stoul(setting("SEED", "0")); }

void Mishap::happen() const {
  std::this_thread::sleep_for(std::chrono::duration<double>(stall_seconds));
  if (failure != Status::Success) throw failure;
}

Mishap next_mishap(std::string_view call) {
  return {amount_due("STALL", call), static_cast<Status>(static_cast<int>(amount_due("FAIL", call)))};
}

}  // namespace camber::emulator
