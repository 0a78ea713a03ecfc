#include "cli/full/tank/flags.h"

#include "cli/console.h"

namespace camber::cli {
namespace {

void check(const tank::NetworkOptions& network) {
  if (network.timeout <= 0) reject("--timeout must be more than 0, not {}", network.timeout);
  if (network.retries < 0) reject("--retries must be at least 0, not {}", network.retries);
  if (network.connections < 1 || network.connections > 16) {
    reject("--connections must be from 1 to 16, not {}", network.connections);
  }
}

}  // namespace

Option cache_option(std::optional<Path>& folder) {
  return {"--cache", "DIR", &folder, "Keep the tank's cache under this folder instead of CAMBER_CACHE_DIR"};
}

tank::Observer noting_observer() {
  return {.note = [said = std::make_shared<std::set<std::string>>()](const std::string& text) {
    if (said->insert(text).second) note(text);
  }};
}

std::vector<Option> selector_options(tank::Selector& selector, Use name_use) {
  return {{"NAME", "", &selector.name, "The entry, such as driving/wd40", name_use},
          {"--version", "VERSION", &selector.version, "Which of its versions"},
          {"--variant", "VARIANT", &selector.variant, "Which of its variants, such as big or small"}};
}

std::vector<Option> StoreFlags::added_to(std::vector<Option> options) {
  options.insert(
      options.end(),
      {{"--from", "SOURCE", &from, "A folder, an http(s) URL or gs://BUCKET/FOLDER"},
       {"--layout", "LAYOUT", &layout, "How the source is arranged: camber (the default), shark or sunnypilot"},
       {"--selector-version", "N[..M]", &selector_version, "For sunnypilot: only the bundles for these selectors"},
       {"--offline", "", &network.offline, "Do not touch the source"},
       {"--trust", "PUBLIC_KEY", &trusted_keys, "Take precompiled artifacts that this PEM key has signed; repeatable"},
       {"--device", "DEVICE", &device,
        "What the artifact must run on: auto (the default), cpu, cuda[:N] or opencl[:N]"},
       {"--target", "TARGET", &target, "The target that it must have, as for compile"},
       {"--allow-host", "HOST[:PORT]", &network.allowed_hosts,
        "Follow redirects and links to this server too; repeatable"},
       {"--timeout", "SECONDS", &network.timeout, "Give up a request after this much silence (default 10)"},
       {"--retries", "N", &network.retries, "Further tries in a row without progress (default 5)"},
       {"--connections", "N", &network.connections, "Ranges to fetch at once (default 4)"},
       {"--json", "", &as_json, "Print JSON"},
       cache_option(cache)});
  options.back().after_parsing = [this] { check(network); };
  return options;
}

std::string StoreFlags::machine() const { return device == "auto" && target.empty() ? "" : device + " " + target; }

}  // namespace camber::cli
