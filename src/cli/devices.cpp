#include <algorithm>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/json.h"
#include "runtime/device_choice.h"

namespace camber::cli {
namespace {

void print_device(const std::shared_ptr<const Device>& device) {
  const std::vector<std::string> targets = device->targets();
  print_line("{}: {}; runs {}", device->name(), printable(device->description()),
             targets.empty() ? "no target of camber's" : joined(targets));
}

class Devices final : public Command {
 public:
  std::vector<Option> options() override { return {{"--json", "", &json_, "Print JSON"}}; }

  ExitStatus run() override {
    std::vector<std::shared_ptr<const Device>> devices;
    std::vector<std::string> absences;
    for (const std::string_view family : kDeviceFamilies) {
      const FoundDevices found = find_family(family, built_in_backends());
      devices.insert(devices.end(), found.devices.begin(), found.devices.end());
      if (found.devices.empty()) absences.push_back(formatted("no {} device: {}", family, found.why_none));
    }
    if (json_) {
      print_json(devices);
      std::ranges::for_each(absences, note);
    } else {
      std::ranges::for_each(devices, print_device);
      for (const std::string& absence : absences) print_line("{}", absence);
    }
    return ExitStatus::Success;
  }

 private:
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> devices_command() { return std::make_unique<Devices>(); }

}  // namespace camber::cli
