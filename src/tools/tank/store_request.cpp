#include "tools/tank/store_request.h"

#include <algorithm>

#include "io/arrays/npy.h"
#include "io/arrays/zip_reader.h"
#include "tank/net/url.h"
#include "tank/onnx/file_layout.h"
#include "tank/onnx/local_layout.h"
#include "tank/stores/carrot.h"
#include "tank/stores/shark.h"
#include "tank/stores/sunnypilot.h"
#include "tank/tree/keys.h"
#include "tank/tree/tree_layout.h"
#include "tools/compile/this_machine.h"

namespace camber {
namespace {

constexpr std::array kLayouts = {"camber", "carrot", "onnx", "shark", "sunnypilot"};
constexpr tank::NumPyReader kNumPy = {parse_npy_text, [](const SharedBytes& file) { zip_members(file.text()); }};

}  // namespace

Observer noting_each_once(const Observer& observer) {
  const auto said = std::make_shared<std::set<std::string>>();
  return {[said, note = observer.note](const std::string& text) {
            if (said->insert(text).second) note(text);
          },
          observer.progress};
}

std::string machine_of(const StoreRequest& request) {
  return request.device == "auto" && request.target.empty() ? "" : request.device + " " + request.target;
}

bool names_onnx_file(const std::string& source) {
  const bool is_url = source.find("://") != std::string::npos;
  const std::string path = is_url ? source.substr(0, source.find_first_of("?#")) : source;
  std::error_code absent;
  return tank::in_lower_case(path).ends_with(".onnx") && (is_url || is_regular_file(Path(path), absent));
}

void require_layout(std::string_view needed, const StoreRequest& request, std::string_view flag, bool is_given) {
  if (is_given && request.layout != needed) reject("{} has a meaning only with --layout {}", flag, needed);
}

void check(const StoreRequest& request) {
  const tank::NetworkOptions& network = request.network;
  if (!(network.timeout > 0)) reject("--timeout must be more than 0, not {}", network.timeout);
  if (network.retries < 0) reject("--retries must be at least 0, not {}", network.retries);
  if (network.connections < 1 || network.connections > 16) {
    reject("--connections must be from 1 to 16, not {}", network.connections);
  }
  if (std::ranges::count(kLayouts, request.layout) == 0) {
    reject("unknown layout {}; the layouts are {}", in_quotes(request.layout), joined(kLayouts));
  }
  if (!request.trusted_keys.empty() && request.layout != "camber" && request.layout != "carrot") {
    reject("--trust has a meaning only with --layout camber or carrot, since nothing else is signed");
  }
  if (!tank::gives_artifacts(request.layout) && !machine_of(request).empty()) {
    reject("{} has no meaning with --layout {}, since camber runs nothing of that store",
           request.target.empty() ? "--device" : "--target", request.layout);
  }
  require_layout("sunnypilot", request, "--selector-version", request.selector_version.has_value());
}

std::unique_ptr<tank::Layout> open_layout(const StoreRequest& request, const tank::Cache& cache,
                                          const LayoutOptions& options) {
  require_layout("shark", request, "--version, in a listing,", !options.listed_version.empty());
  if (request.layout == "shark") return tank::shark_layout(cache, kNumPy, options.listed_version);
  if (request.layout == "sunnypilot") {
    const auto& versions = request.selector_version;
    return tank::sunnypilot_layout(cache,
                                   versions ? tank::SelectorVersions::parse(*versions) : tank::SelectorVersions());
  }
  std::vector<std::string> keys;
  for (const Path& pem : request.trusted_keys) keys.push_back(tank::read_public_key(pem));
  std::unique_ptr<tank::Machine> machine = this_machine(request.device, request.target, cache.observer());
  if (request.layout == "carrot") return tank::carrot_layout(cache, std::move(machine), options.recipe, keys);
  if (request.layout == "onnx") return tank::file_layout(cache, std::move(machine), options.recipe, options.sha256);
  if (request.layout == "local")
    return tank::local_layout(cache, std::move(machine), options.recipe, options.local_files);
  return tank::tree_layout(cache, std::move(machine), keys);
}

void remember_query_of(const tank::Source& source, const tank::Cache& cache) try {
  cache.secrets().keep(source.whole_location_of(""));
} catch (const Error&) {
  return;
}

}  // namespace camber
