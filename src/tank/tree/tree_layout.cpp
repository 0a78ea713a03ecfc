#include "tank/tree/tree_layout.h"

#include <algorithm>

#include "artifact/layout.h"
#include "tank/tree/index.h"

namespace camber::tank {
namespace {

constexpr const char* kBoundName = "bound.npz";

RemoteFile remote(const Member& file, std::string name) {
  return {object_path_in_tree(file.digest), std::move(name), file.digest.size, file.digest.sha256};
}

// How an entry becomes an artifact on this machine.
struct Route {
  const Precompiled* precompiled = nullptr;  // or else it is compiled here
  std::string signer;
  std::string why_not_precompiled;

  std::vector<RemoteFile> files(const Manifest& manifest) const {
    std::vector<RemoteFile> files;
    if (precompiled != nullptr) files.push_back(remote(precompiled->file, kArtifactName));
    files.push_back(remote(manifest.inputs, kInputsName));
    files.push_back(remote(manifest.golden, kGoldenName));
    if (precompiled != nullptr) return files;
    if (manifest.bound) files.push_back(remote(*manifest.bound, kBoundName));
    for (size_t index = 0; index < manifest.models.size(); ++index) {
      const auto& [model, data] = manifest.models[index];
      files.push_back(remote(model, model_member_name(index, model.name)));
      for (const Member& file : data) files.push_back(remote(file, model_member_name(index, file.name)));
    }
    return files;
  }
};

class TreeLayout final : public Layout {
 public:
  TreeLayout(const Cache& cache, std::unique_ptr<Machine> machine, std::vector<std::string> trusted_keys)
      : cache_(cache),
        observer_(cache.observer()),
        machine_(std::move(machine)),
        trusted_keys_(std::move(trusted_keys)) {}

  Offer resolve(Source& source, const Selector& wanted, Patience patience, Draft& /*draft*/) override {
    const Index index = read_index(source, patience, false);
    const Offer& offer = index.find(wanted);
    if (index.is_yanked(offer.id)) observer_.note(formatted("its publisher has yanked {}", offer.id.describe()));
    return offer;
  }

  Contents obtain(Source& source, const Offer& offer, Draft& draft, const Record* earlier) override {
    require_trusted(offer);
    const Manifest manifest = parse_manifest(offer);
    Route route = find_route(manifest, offer, keys_for(offer, earlier));
    if (route.precompiled != nullptr) {
      const std::vector<Member> members = draft.fetch(source, route.files(manifest));
      const Path folder = draft.lay_out(members);
      // A device may have limits that the manifest does not show.
      const auto misfit = machine_->misfit_of(folder / kArtifactName, offer.id.name);
      if (!misfit) return checked(manifest, folder / kArtifactName, folder, {members, {{"signer", route.signer}}});
      route = {.why_not_precompiled = *misfit};
    }
    require_compiler(manifest, route);
    if (!manifest.artifacts.empty()) {
      observer_.note(formatted("compiling {}, since {}", offer.id.describe(), route.why_not_precompiled));
    }
    return compile(manifest, draft.fetch(source, route.files(manifest)), draft);
  }

  bool admits(const Selector& /*wanted*/, const Offer& cached) override { return passes(cached, distrust_of(cached)); }
  bool can_use(const Record& record) override { return passes(record.offer, misfit_of(record)); }
  bool runs(const Record& record) override { return !distrust_of(record.offer) && !misfit_of(record); }

  bool could_mean(const Source& source, const Selector& wanted, const Selector& entry) override try {
    if (!wanted.variant.empty() || entry.variant == kDefaultVariant) return true;
    const std::optional<std::string> last = cache_.recall(source.whole_location_of(kIndexPath));
    return !last || Index(*last, source.location()).find({wanted.name}).id.variant == entry.variant;
  } catch (const Error&) {
    return true;  // the index does not settle it
  }

  bool is_yanked(const Source& source, const Selector& entry) override {
    return was_last_seen_yanked(cache_, source, entry);
  }

  std::vector<ListedOffer> list(Source& source) override {
    const Index index = read_index(source, Patience::Full, true);
    std::vector<ListedOffer> listed;
    for (const Offer& offer : index.offers()) {
      listed.emplace_back(assess(offer, index.is_latest(offer))).is_yanked = index.is_yanked(offer.id);
    }
    return listed;
  }

 private:
  Index read_index(Source& source, Patience patience, bool may_be_stale) const {
    Index index;
    read_catalogue(cache_, source, kIndexPath, patience, may_be_stale,
                   [&](const std::string& text) { index = Index(text, source.location()); });
    return index;
  }

  std::optional<std::string> misfit_of(const Record& record) const {
    return machine_->misfit_of(cache_.path_of(record), record.offer.id.name);
  }

  bool passes(const Offer& cached, const std::optional<std::string>& objection) const {
    if (objection) observer_.note(formatted("passing over the cached {}: {}", cached.id.describe(), *objection));
    return !objection;
  }

  std::optional<std::string> distrust_of(const Offer& offer) const {
    if (trusted_keys_.empty()) return std::nullopt;
    const Endorsement endorsement = find_signer(offer, trusted_keys_);
    return endorsement.signer ? std::nullopt : std::optional(endorsement.why_none);
  }

  void require_trusted(const Offer& offer) const {
    if (const auto distrust = distrust_of(offer)) reject("--trust refuses {}: {}", offer.id.describe(), *distrust);
  }

  // A repair needs no --trust, since the same manifest was trusted before.
  std::vector<std::string> keys_for(const Offer& offer, const Record* earlier) const {
    const bool is_trusted_already =
        earlier != nullptr && earlier->offer.revision == offer.revision && earlier->contents.details.contains("signer");
    return trusted_keys_.empty() && is_trusted_already ? std::vector{earlier->contents.details.at("signer")}
                                                       : trusted_keys_;
  }

  Route find_route(const Manifest& manifest, const Offer& offer, const std::vector<std::string>& keys) const {
    if (manifest.artifacts.empty()) return {.why_not_precompiled = "it has no precompiled artifact"};
    const Endorsement endorsement = find_signer(offer, keys);
    if (!endorsement.signer) return {.why_not_precompiled = endorsement.why_none};

    // The runtime chooses among all the artifacts' variants as if one artifact held them.
    Plan plan;
    std::vector<const Precompiled*> owners;
    for (const Precompiled& artifact : manifest.artifacts) {
      if (artifact.format_version > layout::kFormatVersion) continue;
      plan.variants.insert(plan.variants.end(), artifact.variants.begin(), artifact.variants.end());
      owners.resize(plan.variants.size(), &artifact);
    }
    if (owners.empty()) return {.why_not_precompiled = "its precompiled artifacts need a newer camber"};
    Route route = {.signer = *endorsement.signer};
    const auto choose = [&] {
      route.precompiled = owners.at(&machine_->choose(plan, manifest.id.name) - plan.variants.data());
    };
    route.why_not_precompiled = obstacle_to(choose).value_or("");
    return route;
  }

  void require_compiler(const Manifest& manifest, const Route& route) const {
    const auto obstacle = obstacle_to([&] { machine_->require_compiler(); });
    if (!obstacle) return;
    fail(ErrorKind::Environment, "{} must be compiled here, since {}; but {}", manifest.id.describe(),
         route.why_not_precompiled, *obstacle);
  }

  Contents compile(const Manifest& manifest, std::vector<Member> members, Draft& draft) const {
    const Path folder = draft.lay_out(members);
    std::vector<Path> models;
    for (const ModelFiles& files : manifest.models)
      models.push_back(folder / model_member_name(models.size(), files.model.name));
    const Path artifact = draft.scratch() / kArtifactName;
    observer_.progress("compile", 0, 0);
    machine_->compile(manifest, models, manifest.bound ? std::optional(folder / kBoundName) : std::nullopt, artifact);
    Contents contents = checked(manifest, artifact, folder, {std::move(members)});
    contents.members.insert(contents.members.begin(), draft.adopt(kArtifactName, artifact));
    return contents;
  }

  Contents checked(const Manifest& manifest, const Path& artifact, const Path& folder, Contents contents) const {
    observer_.progress("check", 0, 1);
    if (const auto difference = machine_->check(artifact, folder / kInputsName, folder / kGoldenName)) {
      throw Mismatch(formatted("{} does not give the {}'s golden outputs on this machine: {}", manifest.id.describe(),
                               printable(manifest.golden_by), *difference));
    }
    observer_.progress("check", 1, 1);
    contents.details["golden_by"] = manifest.golden_by;
    return contents;
  }

  ListedOffer assess(const Offer& offer, bool is_latest) const {
    ListedOffer listed = {offer, is_latest};
    try {
      require_trusted(offer);
      const Manifest manifest = parse_manifest(offer);
      const Route route = find_route(manifest, offer, trusted_keys_);
      listed.download_size = 0;
      for (const RemoteFile& file : route.files(manifest)) *listed.download_size += *file.size;
      if (route.precompiled == nullptr) require_compiler(manifest, route);
    } catch (const Error& error) {
      listed.obstacle = error.what();
    }
    return listed;
  }

  const Cache& cache_;
  const Observer& observer_;
  std::unique_ptr<Machine> machine_;
  std::vector<std::string> trusted_keys_;
};

}  // namespace

bool was_last_seen_yanked(const Cache& cache, const Source& source, const Selector& entry) try {
  const std::optional<std::string> last = cache.recall(source.whole_location_of(kIndexPath));
  return last && Index(*last, source.location()).is_yanked(entry);
} catch (const Unavailable&) {
  return false;  // the cache's copy is damaged
}

std::unique_ptr<Layout> tree_layout(const Cache& cache, std::unique_ptr<Machine> machine,
                                    std::vector<std::string> trusted_keys) {
  return std::make_unique<TreeLayout>(cache, std::move(machine), std::move(trusted_keys));
}

}  // namespace camber::tank
