#include <nlohmann/json.hpp>

#include "base/error.h"
#include "openpilot/devices/devices.h"

namespace camber::tinygrad {
namespace {

using Json = nlohmann::json;

void require_object(const Json& json, const std::string& what) {
  if (!json.is_object() || json.empty()) reject("{} is not a JSON object with something in it", what);
}

Json parse(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) reject("it is not UTF-8 text; save it as that");
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view words = error.what();
    reject("it is not JSON: {}", printable(words.substr(words.find(' ') + 1)));  // without the exception's id
  }
}

std::optional<std::string> text_at(const Json& devices, const char* key) {
  if (!devices.contains(key)) return std::nullopt;
  if (!devices[key].is_string()) reject("{} is not a string", key);
  return devices[key].get<std::string>();
}

Profile profile_of(const Json& devices, Hardware hardware, Drivers drivers) {
  std::optional<std::string> model = text_at(devices, "QUEUE_DEV");  // the queues are wherever the model is
  if (!model) model = text_at(devices, "DEV");
  if (!model) reject("a profile has neither QUEUE_DEV nor DEV");
  // The file leaves the interface to the environment.
  if (hardware == Hardware::UsbGpu && *model == "AMD") model = "USB+AMD";
  Profile profile = {device_for(*model, drivers)};
  const std::string warp = device_for(text_at(devices, "WARP_DEV").value_or(""), drivers);
  if (warp != "auto") profile.warp_device = warp;
  return profile;
}

// The newest releases call the USB GPU "chestnut".
Profile profile_among(const Json& profiles, const std::string& process, Hardware hardware, Drivers drivers) {
  const std::string owner = in_quotes(process);
  require_object(profiles, owner);
  const char* key = hardware == Hardware::Default ? "default" : profiles.contains("chestnut") ? "chestnut" : "usbgpu";
  if (!profiles.contains(key)) {
    throw MissingProfile(hardware == Hardware::Default ? ErrorKind::BadInput : ErrorKind::Device,
                         formatted("{} has no {} profile", owner, key));
  }
  require_object(profiles[key], formatted("the {} profile of {}", key, owner));
  return profile_of(profiles[key], hardware, drivers);
}

Profile choose_profile(const Json& file, const std::string& process, Hardware hardware, Drivers drivers) {
  require_object(file, "it");
  if (file.contains("DEV")) {
    if (hardware == Hardware::UsbGpu) throw MissingProfile(ErrorKind::Device, "it has no usbgpu profile");
    return profile_of(file, hardware, drivers);
  }
  const std::string processes = joined(file.items(), ", ", [](const auto& item) { return in_quotes(item.key()); });
  const std::string ending = "." + process;
  std::optional<Profile> chosen;
  for (const auto& [name, profiles] : file.items()) {
    const bool is_wanted = ("." + name).ends_with(ending) || process == "openpilot." + name;
    if (!process.empty() && !is_wanted) continue;
    const Profile profile = profile_among(profiles, name, hardware, drivers);
    if (chosen && chosen->device != profile.device) reject("its processes differ; name one of {}", processes);
    if (!chosen || profile.warp_device) chosen = profile;
  }
  if (!chosen)
    throw MissingProfile(ErrorKind::BadInput,
                         formatted("it has no process {}, only {}", in_quotes(process), processes));
  return *chosen;
}

}  // namespace

Profile read_profile(const Path& path, const std::string& process, Hardware hardware, Drivers drivers) {
  const SharedBytes bytes = map_file(path);
  try {
    return choose_profile(parse(bytes.text()), process, hardware, drivers);
  } catch (const MissingProfile& lack) {
    throw MissingProfile(lack.kind(), formatted("{}: {}", quoted_path(path), lack.what()));
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", quoted_path(path), error.what());
  }
}

}  // namespace camber::tinygrad
