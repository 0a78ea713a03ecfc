#include "tools/tank/store.h"

#include <algorithm>

#include "io/arrays/npy.h"
#include "io/arrays/zip_reader.h"
#include "tank/pull.h"
#include "tank/stores/shark.h"
#include "tank/stores/shark_names.h"
#include "tank/stores/sunnypilot.h"
#include "tank/tree/keys.h"
#include "tank/tree/tree_layout.h"
#include "tools/compile/this_machine.h"

namespace camber {
namespace {

constexpr std::array kLayouts = {"camber", "shark", "sunnypilot"};
constexpr tank::NumPyReader kNumPy = {parse_npy_text, [](const SharedBytes& file) { zip_members(file.text()); }};

// A pull may pass over one entry, or fail to reach one server, several times.
Observer noting_each_once(const Observer& observer) {
  const auto said = std::make_shared<std::set<std::string>>();
  return {[said, note = observer.note](const std::string& text) {
            if (said->insert(text).second) note(text);
          },
          observer.progress};
}

// The cache keeps an artifact for each of these.
std::string machine_of(const StoreRequest& request) {
  return request.device == "auto" && request.target.empty() ? "" : request.device + " " + request.target;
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
  require_layout("camber", request, "--trust", !request.trusted_keys.empty());
  require_layout("camber", request, request.target.empty() ? "--device" : "--target", !machine_of(request).empty());
  require_layout("sunnypilot", request, "--selector-version", request.selector_version.has_value());
}

std::unique_ptr<tank::Layout> open_layout(const StoreRequest& request, const tank::Cache& cache,
                                          const std::string& listed_version = "") {
  require_layout("shark", request, "--version, in a listing,", !listed_version.empty());
  if (request.layout == "shark") return tank::shark_layout(cache, kNumPy, listed_version);
  if (request.layout == "sunnypilot") {
    const auto& versions = request.selector_version;
    return tank::sunnypilot_layout(cache,
                                   versions ? tank::SelectorVersions::parse(*versions) : tank::SelectorVersions());
  }
  std::vector<std::string> keys;
  for (const Path& pem : request.trusted_keys) keys.push_back(tank::read_public_key(pem));
  return tank::tree_layout(cache, this_machine(request.device, request.target, cache.observer()), keys);
}

// An entry of SHARK's is spelt as its tank lists it, so that it has one place in the cache.
tank::Selector wanted_by(const PullRequest& request) {
  constexpr std::string_view kFlags = "--frontend, --batch-size, --dynamic or --tuned";
  const bool has_parts = request.frontend || request.batch_size || request.is_dynamic || request.tuned;
  require_layout("shark", request.store, kFlags, has_parts);
  if (request.store.layout != "shark") return request.wanted;
  if (has_parts && !request.wanted.variant.empty()) reject("--variant cannot be given with {}", kFlags);
  tank::SharkEntry entry = tank::SharkEntry::of(request.wanted);
  entry.frontend = request.frontend.value_or(entry.frontend);
  entry.batch_size = request.batch_size.value_or(entry.batch_size);
  entry.is_dynamic = entry.is_dynamic || request.is_dynamic;
  entry.tuned = request.tuned.value_or(entry.tuned);
  entry.check();
  return {entry.flat_name(), request.wanted.version, entry.variant()};
}

// So that the source, as it is shown, can be asked again. A cache that cannot be written just does not keep it.
void remember_query_of(const tank::Source& source, const tank::Cache& cache) try {
  cache.secrets().keep(source.whole_location_of(""));
} catch (const Error&) {
  return;
}

tank::Freshness freshness_of(const PullRequest& request) {
  if (request.update + request.force + request.store.network.offline > 1) {
    reject("give only one of --update, --force and --offline");
  }
  return request.force ? tank::Freshness::Force : request.update ? tank::Freshness::Update : tank::Freshness::Cached;
}

}  // namespace

Pulled pull_entry(const PullRequest& request, const Observer& observer) {
  const StoreRequest& store = request.store;
  check(store);
  const tank::Freshness freshness = freshness_of(request);
  const tank::Selector wanted = wanted_by(request);
  const tank::Cache cache(store.cache, noting_each_once(observer));
  const std::unique_ptr<tank::Layout> layout = open_layout(store, cache);
  const std::string location = store.source ? *store.source : cached_source_of(cache, store.layout, wanted);
  tank::Source source(cache.secrets().revealed(location), store.network, cache.observer());
  const tank::Query query = {store.layout, source.location(), wanted, machine_of(store)};

  Pulled pulled = {pull(cache, *layout, source, query, freshness)};
  remember_query_of(source, cache);
  pulled.path = cache.path_of(pulled.record);
  const std::vector<tank::Member>& members = pulled.record.contents.members;
  const Path folder = cache.folder_of(members);
  for (const tank::Member& member : members) pulled.files[member.name] = folder / member.name;
  return pulled;
}

std::vector<tank::Row> list_entries(const StoreRequest& request, const std::string& version, const Observer& observer) {
  check(request);
  const tank::Cache cache(request.cache, noting_each_once(observer));
  if (!request.source) return list_cache(cache);
  tank::Source source(cache.secrets().revealed(*request.source), request.network, cache.observer());
  std::vector<tank::Row> rows =
      list_source(cache, *open_layout(request, cache, version), source, request.layout, machine_of(request));
  remember_query_of(source, cache);
  return rows;
}

}  // namespace camber
