#include "runtime/plug_in/registry.h"

#include <mutex>

#include "runtime/device_choice.h"
#include "runtime/plug_in/executable.h"

namespace camber::plug_in {
namespace {

class PluggedDevice final : public Device {
 public:
  explicit PluggedDevice(const Driver& driver) : driver_(driver) {}

  std::string name() const override { return driver_.name(); }
  std::string description() const override { return printable(driver_.description()); }
  std::vector<std::string> targets() const override { return driver_.targets(); }
  bool accepts(CodeFormat format) const override { return format == driver_.code_format(); }

  std::optional<std::string> objection_to(const Variant& variant) const override {
    for (const Launch& launch : variant.launches) {
      if (driver_.table().has_float64 != 0 || !variant.kernels[launch.kernel].uses_float64) continue;
      return formatted("{} has no float64, which the layer {} needs", name(), in_quotes(launch.label));
    }
    return std::nullopt;
  }

  std::unique_ptr<Executable> load(const Artifact& artifact, const Variant& variant,
                                   const LoadOptions& options) const override {
    return load_executable(driver_, artifact, variant, options);
  }

  std::shared_ptr<Queue> make_queue() const override { return std::make_shared<DriverQueue>(driver_); }

 private:
  const Driver& driver_;
};

struct Registry {
  std::mutex mutex;
  std::vector<std::unique_ptr<Driver>> drivers;
};

// It is never destroyed, since a late load may outlive main.
Registry& registry() {
  static auto& only = *new Registry;
  return only;
}

}  // namespace

void add(const camber_driver& driver) {
  auto added = std::make_unique<Driver>(driver);
  const std::string& name = added->name();
  const size_t colon = name.find(':');
  if (colon == std::string::npos ||
      std::ranges::any_of(kDeviceFamilies, [&](auto own) { return name.starts_with(own); })) {
    reject("a driver's name must be family:member, in a family that is not camber's own, and not {}", in_quotes(name));
  }
  const std::scoped_lock lock(registry().mutex);
  if (std::ranges::count(registry().drivers, name, &Driver::name) > 0)
    reject("the device {} is plugged in already", in_quotes(name));
  registry().drivers.push_back(std::move(added));
}

std::vector<std::shared_ptr<const Device>> devices() {
  const std::scoped_lock lock(registry().mutex);
  std::vector<std::shared_ptr<const Device>> found;
  for (const auto& driver : registry().drivers) found.push_back(std::make_shared<PluggedDevice>(*driver));
  return found;
}

}  // namespace camber::plug_in
