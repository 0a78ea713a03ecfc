#include "cli/full/tank/flags.h"

namespace camber::cli {

Option cache_option(std::optional<Path>& folder) {
  return {"--cache", "DIR", &folder, "Keep the tank's cache under this folder instead of CAMBER_CACHE_DIR"};
}

std::vector<Option> selector_options(tank::Selector& selector, Use name_use) {
  return {{"NAME", "", &selector.name, "The entry, such as driving/wd40", name_use},
          {"--version", "VERSION", &selector.version, "Which of its versions"},
          {"--variant", "VARIANT", &selector.variant, "Which of its variants, such as big or small"}};
}

std::vector<Option> with_store_options(StoreRequest& store, bool& as_json, std::vector<Option> options) {
  options.insert(
      options.end(),
      {{"--from", "SOURCE", &store.source, "A folder, an http(s) URL, gs://BUCKET/FOLDER or hf://OWNER/REPO/FILE"},
       {"--layout", "LAYOUT", &store.layout,
        "How the source is arranged: camber (the default), carrot, onnx (one file), shark or sunnypilot"},
       {"--selector-version", "N[..M]", &store.selector_version,
        "For sunnypilot: only the bundles for these selectors"},
       {"--offline", "", &store.network.offline, "Do not touch the source"},
       {"--trust", "PUBLIC_KEY", &store.trusted_keys,
        "Take only what this PEM key has signed, precompiled too; repeatable"},
       {"--device", "DEVICE", &store.device,
        "What the artifact must run on: auto (the default), cpu, cuda[:N] or opencl[:N]"},
       {"--target", "TARGET", &store.target, "The target that it must have, as for compile"},
       {"--allow-host", "HOST[:PORT]", &store.network.allowed_hosts,
        "Let a public source lead to this private server; repeatable"},
       {"--timeout", "SECONDS", &store.network.timeout, "Give up a request after this much silence (default 10)"},
       {"--retries", "N", &store.network.retries, "Further tries in a row without progress (default 5)"},
       {"--connections", "N", &store.network.connections, "Ranges to fetch at once (default 4)"},
       {"--json", "", &as_json, "Print JSON"},
       cache_option(store.cache)});
  return options;
}

}  // namespace camber::cli
