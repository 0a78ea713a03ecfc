#include "tools/tank/store.h"

#include <algorithm>

#include "tank/net/url.h"
#include "tank/onnx/file_layout.h"
#include "tank/pull.h"
#include "tank/stores/shark_names.h"
#include "tools/tank/store_request.h"

namespace camber {
namespace {

constexpr const char* kLocal = "local";  // the layout of what a fallback has made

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

tank::Freshness freshness_of(const PullRequest& request) {
  if (request.update + request.force + request.store.network.offline > 1) {
    reject("give only one of --update, --force and --offline");
  }
  return request.force ? tank::Freshness::Force : request.update ? tank::Freshness::Update : tank::Freshness::Cached;
}

// A file's URL implies its layout. It may stand in the name's place, and end in its hash, as pip's do.
PullRequest with_file_source_read(PullRequest request) {
  StoreRequest& store = request.store;
  const bool is_name_a_url = request.wanted.name.find("://") != std::string::npos;
  if (is_name_a_url && store.source) reject("NAME is a URL, so --from cannot be given too");
  if (is_name_a_url) store.source = request.wanted.name;
  if (!store.source) return request;

  constexpr std::string_view kHashMark = "#sha256=";
  if (const size_t mark = store.source->find(kHashMark); mark != std::string::npos) {
    if (request.sha256) reject("give the SHA-256 in the URL or by --sha256, not both");
    request.sha256 = store.source->substr(mark + kHashMark.size());
    store.source->resize(mark);
  }
  if (store.layout == "camber" && (is_name_a_url || request.sha256.has_value() || names_onnx_file(*store.source))) {
    store.layout = "onnx";
  }
  if (is_name_a_url) {
    require_layout("onnx", store, "a URL in place of NAME", true);
    request.wanted.name = Path(tank::Source(*store.source, {}, {}).file_name()).stem();
    if (request.wanted.name.empty()) reject("the URL names no file, so give a NAME, and the URL with --from");
  }
  return request;
}

class EntryPull {
 public:
  EntryPull(const PullRequest& request, const Observer& observer)
      : request_(with_file_source_read(request)),
        cache_(request.store.cache, noting_each_once(observer)),
        options_{.recipe = {model_options_of(request.model), precision_of(request.model)},
                 .sha256 = tank::in_lower_case(request_.sha256.value_or("")),
                 .local_files = request.model.files} {
    check(request_.store);
    freshness_ = freshness_of(request_);
    request_.wanted = wanted_by(request_);
    if (request_.sha256 && !tank::is_sha256(options_.sha256)) {
      reject("{} is not a SHA-256 hash, which has 64 hex digits", in_quotes(*request_.sha256));
    }
    if (has_fallback() && !tank::gives_artifacts(request_.store.layout)) {
      reject("--fallback makes an artifact, which --layout {} never gives", request_.store.layout);
    }
  }

  std::optional<Pulled> run() {
    if (!has_fallback() || !request_.wanted.version.empty()) return fetch();
    const bool is_fetched = !cached([&](const tank::Record& record) { return record.query.layout != kLocal; }).empty();
    if (is_fetched) return fetch();
    if (request_.store.source && (freshness_ != tank::Freshness::Cached || !is_made())) {
      try {
        return fetch();
      } catch (const Error& failure) {
        if (!is_absence(failure)) throw;
        cache_.observer().note(formatted("{}; falling back on a model that is made here", failure.what()));
      }
    }
    if (!request_.has_late_fallback) return make();
    return freshness_ != tank::Freshness::Force && is_made() ? std::optional(make()) : std::nullopt;
  }

  Pulled make() {
    tank::Selector wanted = request_.wanted;
    if (!options_.recipe.is_plain()) wanted.variant = options_.recipe.variant_of(wanted.variant);
    StoreRequest store = request_.store;
    store.layout = kLocal;
    store.network.offline = false;
    if (!store.source) store.source = cache_.root();
    return pull_from(store, wanted, freshness_ == tank::Freshness::Force ? freshness_ : tank::Freshness::Cached,
                     options_);
  }

 private:
  bool has_fallback() const { return request_.has_late_fallback || !options_.local_files.empty(); }

  // A refusal, a wrong hash or wrong outputs are never papered over.
  static bool is_absence(const Error& failure) {
    return dynamic_cast<const tank::Absent*>(&failure) != nullptr ||
           (dynamic_cast<const tank::Unavailable*>(&failure) != nullptr &&
            dynamic_cast<const tank::WrongFile*>(&failure) == nullptr);
  }

  // The records that the request could mean. By default those are of any layout that gives artifacts.
  std::vector<tank::Record> cached(const std::function<bool(const tank::Record&)>& is_wanted) const {
    const StoreRequest& store = request_.store;
    const std::string source = store.source ? tank::Source(*store.source, {}, {}).location() : "";
    std::vector<tank::Record> records = cache_.entries_and_previous();
    std::erase_if(records, [&](const tank::Record& record) {
      const auto& [layout, from, wanted, machine] = record.query;
      const bool is_of_layout =
          layout == store.layout || (tank::gives_artifacts(layout) && (store.layout == "camber" || layout == kLocal));
      const bool is_meant = request_.wanted.matches(record.offer.id) || request_.wanted == wanted;
      return !is_of_layout || !is_meant || (store.source && from != source) || !is_wanted(record);
    });
    return records;
  }

  // Whether a fallback's entry for this very request is there, and whole.
  bool is_made() const {
    const std::string source = tank::Source(request_.store.source.value_or(cache_.root()), {}, {}).location();
    const tank::Selector entry = {request_.wanted.name, "", options_.recipe.variant_of(request_.wanted.variant)};
    return std::ranges::any_of(cache_.entries().readable, [&](const tank::Record& record) {
      return record.query.layout == kLocal && record.query.source == source && entry.matches(record.offer.id) &&
             record.query.machine == machine_of(request_.store) && cache_.damaged_members(record).empty();
    });
  }

  // Of several, one of the layout that was asked for comes first, and a fallback's last.
  std::vector<tank::Record> likeliest_cached() const {
    std::vector<tank::Record> records =
        cached([&](const tank::Record& record) { return record.query.layout == request_.store.layout; });
    if (records.empty()) records = cached([](const tank::Record& record) { return record.query.layout != kLocal; });
    return records.empty() ? cached([](const tank::Record&) { return true; }) : records;
  }

  // Without --from, the cache says where the entry came from.
  void recall_source(StoreRequest& store) const {
    const std::vector<tank::Record> records = likeliest_cached();
    std::set<std::string> sources;
    for (const tank::Record& record : records) sources.insert(record.query.source);
    const std::string entry = request_.wanted.describe();
    if (sources.empty()) reject("{} is not in the cache, and there is no default source; give --from", entry);
    if (sources.size() > 1) {
      reject("the cache has {} from {}; choose one with --from", entry, joined(sources, " and ", in_quotes));
    }
    store.source = *sources.begin();
    store.layout = records.front().query.layout;
    if (store.layout != kLocal) check(store);
    if (store.layout == kLocal && !store.trusted_keys.empty()) reject("--trust refuses {}: it was made here", entry);
  }

  // The options of bare ONNX files name a variant. They need not be repeated without --from, or if it is named.
  void settle_options(const StoreRequest& store, tank::Selector& wanted, LayoutOptions& options) const {
    if (store.layout == "carrot") options.recipe.options.openpilot = false;  // it goes without saying
    if (!options.recipe.is_plain()) {
      wanted.variant = options.recipe.variant_of(wanted.variant);
    } else if (request_.store.source && wanted.variant.empty()) {
      return;
    }
    const std::string source = tank::Source(store.source.value(), {}, {}).location();
    std::map<std::string, tank::Record> variants;
    for (const tank::Record& record : cache_.entries_and_previous()) {
      const bool is_meant = wanted.matches(record.offer.id) || wanted == record.query.wanted;
      if (is_meant && record.query.layout == store.layout && record.query.source == source) {
        variants.try_emplace(record.offer.id.variant, record);
      }
    }
    if (variants.size() > 1 && !variants.contains(tank::kDefaultVariant)) {
      reject("the cache has {} with several sets of options; give those, or choose with --variant", wanted.describe());
    }
    if (variants.empty()) {
      if (!options.recipe.is_plain() || wanted.variant.empty() || wanted.variant == tank::kDefaultVariant) return;
      reject("{} is not in the cache; a variant of bare ONNX files is made by giving its options", wanted.describe());
    }
    const tank::Record& record =
        (variants.size() > 1 ? *variants.find(tank::kDefaultVariant) : *variants.begin()).second;
    if (record.offer.id.variant != tank::kDefaultVariant) wanted.variant = record.offer.id.variant;
    options.recipe = tank::OnnxEntry::of(record.offer).recipe;
    if (store.layout == "onnx" && !request_.store.source && !request_.sha256) {
      options.sha256 = required_sha256_of(record.offer);
    }
  }

  Pulled fetch() {
    StoreRequest store = request_.store;
    tank::Selector wanted = request_.wanted;
    if (!store.source) recall_source(store);
    require_layout("onnx", store, "--sha256", request_.sha256.has_value());
    if (tank::gives_artifacts(store.layout) && store.layout != "camber") {
      LayoutOptions options = options_;
      settle_options(store, wanted, options);
      return pull_from(store, wanted, freshness_, options);
    }
    if (!has_fallback() && !options_.recipe.is_plain()) {
      reject(
          "an entry of --layout {} has its own options; --openpilot, --precision, --shape, --bind, --state and --set "
          "are for bare ONNX files and --fallback",
          store.layout);
    }
    return pull_from(store, wanted, freshness_, options_);
  }

  Pulled pull_from(const StoreRequest& store, const tank::Selector& wanted, tank::Freshness freshness,
                   const LayoutOptions& options) const {
    const std::unique_ptr<tank::Layout> layout = open_layout(store, cache_, options);
    tank::Source source(cache_.secrets().revealed(store.source.value()), store.network, cache_.observer());
    const tank::Query query = {store.layout, source.location(), wanted, machine_of(store)};
    const tank::Record record = pull(cache_, *layout, source, query, freshness);
    remember_query_of(source, cache_);
    return describe_entry(cache_, record);
  }

  PullRequest request_;
  tank::Cache cache_;
  LayoutOptions options_;
  tank::Freshness freshness_ = tank::Freshness::Cached;
};

}  // namespace

Pulled describe_entry(const tank::Cache& cache, const tank::Record& record) {
  Pulled pulled = {record, cache.path_of(record)};
  const Path folder = cache.folder_of(record.contents.members);
  for (const tank::Member& member : record.contents.members) pulled.files[member.name] = folder / member.name;
  return pulled;
}

std::optional<Pulled> pull_entry(const PullRequest& request, const Observer& observer) {
  return EntryPull(request, observer).run();
}

Pulled make_entry(const PullRequest& request, const Observer& observer) { return EntryPull(request, observer).make(); }

std::vector<tank::Row> list_entries(const StoreRequest& request, const std::string& version, const Observer& observer) {
  check(request);
  const tank::Cache cache(request.cache, noting_each_once(observer));
  if (!request.source) return list_cache(cache);
  tank::Source source(cache.secrets().revealed(*request.source), request.network, cache.observer());
  std::vector<tank::Row> rows =
      list_source(cache, *open_layout(request, cache, {version}), source, request.layout, machine_of(request));
  remember_query_of(source, cache);
  return rows;
}

}  // namespace camber
