#include "cli/commands.h"
#include "cli/console.h"
#include "cli/json.h"

namespace camber::cli {
namespace {

class Devices final : public Command {
 public:
  std::vector<Option> options() override { return {{"--json", "", &json_, "Print JSON"}}; }

  ExitStatus run() override {
    std::vector<std::shared_ptr<const Device>> devices;
    for (const Backend& backend : built_in_backends()) {
      try {
        for (const auto& device : backend.find_devices()) devices.push_back(device);
      } catch (const Error& cause) {
        if (!json_) note(formatted("no {} device: {}", backend.name, cause.what()));
      }
    }
    if (json_) {
      print_json(devices);
    } else {
      for (const auto& device : devices) {
        print_line("{}: {}; runs {}", device->name(), printable(device->description()), joined(device->targets()));
      }
    }
    return ExitStatus::Success;
  }

 private:
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> devices_command() { return std::make_unique<Devices>(); }

}  // namespace camber::cli
