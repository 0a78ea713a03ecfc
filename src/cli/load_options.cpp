#include "base/error.h"
#include "cli/command.h"
#include "cli/console.h"
#include "openpilot/devices/devices.h"

namespace camber::cli {
namespace {

struct TinygradFlags {
  std::optional<std::string> dev;
  std::optional<Path> file;
  std::optional<std::string> process;

  void apply_to(LoadOptions& load) const {
    if (process && !file) reject("--tinygrad-process needs --tinygrad-devices");
    if ((load.device != "auto") + dev.has_value() + file.has_value() > 1) {
      reject("--device, --tinygrad-dev and --tinygrad-devices each name the device; give one of them");
    }
    if (dev) load.device = tinygrad::device_for(*dev);
    if (file) load.device = tinygrad::read_profile(*file, process.value_or("")).device;
  }
};

}  // namespace

std::vector<Option> with_load_options(LoadOptions& load, std::vector<Option> options) {
  // A command may load its artifact several times.
  load.note = [last = std::make_shared<std::string>()](const std::string& text) {
    if (std::exchange(*last, text) != text) note(text);
  };
  const auto flags = std::make_shared<TinygradFlags>();
  options.insert(
      options.end(),
      {{"--device", "DEVICE", &load.device, "auto (the default), cpu, cuda[:N] or opencl[:N]"},
       {"--threads", "N", &load.threads, "Threads for each step on a CPU (default 1)"},
       {"--target", "TARGET", &load.target, "Run this variant of the artifact instead of the best"},
       {"--opencl-form", "FORM", &load.opencl_form, "buffers or images (default: what suits the OpenCL device)"},
       {"--streaming", "", &load.streaming, "Read the weights in, and leave none of the file in the page cache"},
       {"--tinygrad-dev", "DEV", &flags->dev, "The device as tinygrad names it, such as CPU:LLVM"},
       {"--tinygrad-devices", "FILE.json", &flags->file, "Take the device from openpilot's tg_input_devices.json"},
       {"--tinygrad-process", "NAME", &flags->process, "Whose device in that file, such as modeld"}});
  options.back().after_parsing = [flags, &load] { flags->apply_to(load); };
  return options;
}

}  // namespace camber::cli
