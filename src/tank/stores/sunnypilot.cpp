#include "tank/stores/sunnypilot.h"

#include <algorithm>

#include "artifact/chunk_writer.h"
#include "artifact/chunks.h"
#include "tank/stores/member_hash.h"

namespace camber::tank {
namespace {

constexpr const char* kPicklesAreNeverRun = "camber fetches sunnypilot's pickles, and does not run them";

// Where files have moved to makes no difference to them, so their URLs are left out.
Offer offer_of_bundle(const Bundle& bundle, const std::vector<BundleFile>& files) {
  const auto describe = [](const BundleFile& file) {
    return formatted("{} {} {}", file.sha256, joined(file.chunks), file.name);
  };
  const auto assignment = [](const auto& pair) { return pair.first + "=" + pair.second; };
  const std::string contents = formatted("{}\n{}\n{}", bundle.selector_version,
                                         joined(bundle.overrides, "\n", assignment), joined(files, "\n", describe));
  return {bundle.id, bundle.meta, sha256_of(contents), bundle.json};
}

std::vector<RemoteFile> parts_of(const std::vector<BundleFile>& files) {
  std::vector<RemoteFile> parts;
  for (const BundleFile& file : files) {
    if (file.chunks.empty()) parts.push_back({.path = file.url, .name = file.name, .sha256 = file.sha256});
    for (size_t index = 0; index < file.chunks.size(); ++index) {
      const std::string suffix = chunk_suffix(index, file.chunks.size());
      parts.push_back({.path = file.url + suffix,
                       .name = file.name + suffix,
                       .sha256 = file.chunks[index],
                       .generation = file.sha256,
                       .may_be_empty = true});
    }
  }
  return parts;
}

// Older catalogues list no chunks, and leave it to a manifest beside the file. Returns whether any file has one.
bool find_unlisted_chunks(Source& source, std::vector<BundleFile>& files) try {
  bool has_found = false;
  for (BundleFile& file : files) {
    if (!file.chunks.empty()) continue;
    const std::optional<std::string> manifest = source.probe(manifest_path(file.url), Patience::Brief);
    const size_t count = parse_chunk_count(manifest.value_or("")).value_or(0);
    if (count == 0 || count > kMostChunks) continue;
    file.chunks.resize(count);
    has_found = true;
  }
  return has_found;
} catch (const Unavailable&) {
  return false;
}

class SunnypilotLayout final : public Layout {
 public:
  SunnypilotLayout(const Cache& cache, SelectorVersions versions) : cache_(cache), versions_(versions) {}

  Offer resolve(Source& source, const Selector& wanted, Patience patience, Draft& /*draft*/) override {
    const Bundle bundle = catalogue_of(source, patience, false).find(wanted);
    return offer_of_bundle(bundle, bundle.files());
  }

  Contents obtain(Source& source, const Offer& offer, Draft& draft, const Record* /*earlier*/) override {
    std::vector<BundleFile> files = Bundle::parse(offer.manifest).files();
    std::vector<Member> parts;
    try {
      parts = draft.fetch(source, parts_of(files));
    } catch (const Unavailable&) {
      if (!find_unlisted_chunks(source, files)) throw;
      parts = draft.fetch(source, parts_of(files));
    }
    Contents contents = {parts, {{kPathDetail, ""}}};
    std::span<const Member> rest = parts;
    for (const BundleFile& file : files) {
      if (!file.chunks.empty()) contents.members.push_back(vouch_for(file, rest.first(file.chunks.size()), draft));
      contents.details["type:" + file.name] = file.role;
      rest = rest.subspan(std::max<size_t>(file.chunks.size(), 1));
    }
    cache_.observer().note(kPicklesAreNeverRun);
    return contents;
  }

  bool admits(const Selector& /*wanted*/, const Offer& cached) override {
    return versions_.take(Bundle::parse(cached.manifest));
  }

  bool is_called(const Offer& offer, const std::string& name) override {
    return Bundle::parse(offer.manifest).is_called(name);
  }

  bool needs_every_member() const override { return true; }

  std::vector<ListedOffer> list(Source& source) override {
    const std::vector<Bundle> bundles = catalogue_of(source, Patience::Full, true).bundles();
    std::vector<ListedOffer> listed;
    for (const Bundle& bundle : bundles) {
      const auto is_namesake = [&](const Bundle& other) { return other.id.name == bundle.id.name; };
      ListedOffer& row =
          listed.emplace_back(ListedOffer{.is_latest = std::ranges::count_if(bundles, is_namesake) == 1});
      try {
        row.offer = offer_of_bundle(bundle, bundle.files());
        row.obstacle = kPicklesAreNeverRun;
      } catch (const Error& fault) {
        row.offer = offer_of_bundle(bundle, {});
        row.obstacle = fault.what();
      }
    }
    return listed;
  }

 private:
  Catalogue catalogue_of(Source& source, Patience patience, bool may_be_stale) const {
    std::optional<Catalogue> catalogue;
    read_catalogue(cache_, source, "", patience, may_be_stale, [&](const std::string& text) {
      catalogue.emplace(text, source.location(), versions_, cache_.observer());
    });
    return catalogue.value();
  }

  // Gives the chunks their manifest, if together they are the file.
  Member vouch_for(const BundleFile& file, std::span<const Member> chunks, Draft& draft) const {
    if (const std::string hash = hash_of_members(cache_, chunks, "SHA256"); hash != file.sha256) {
      draft.abandon();
      throw Unavailable(formatted("the chunks of {} are not the right file: their SHA-256 is {} where {} was expected",
                                  in_quotes(file.name), hash, file.sha256));
    }
    const Path manifest = draft.scratch() / "manifest";
    write_file(manifest, bytes_of(std::to_string(chunks.size())));
    return draft.adopt(manifest_path(file.name), manifest);
  }

  const Cache& cache_;
  SelectorVersions versions_;
};

}  // namespace

std::unique_ptr<Layout> sunnypilot_layout(const Cache& cache, SelectorVersions versions) {
  return std::make_unique<SunnypilotLayout>(cache, versions);
}

}  // namespace camber::tank
