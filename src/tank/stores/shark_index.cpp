#include "tank/stores/shark_index.h"

#include <algorithm>

#include "tank/json.h"

namespace camber::tank {
namespace {

constexpr const char* kNightly = "nightly";

std::string as_prefix(const std::string& version) { return version.empty() ? "" : version + "/"; }

std::vector<std::string> names_in(const SharkEntry& entry) {
  return {entry.mlir(), kSharkFunction, kSharkInputs, kSharkGolden, kSharkHash};
}

Json json_of(const std::vector<RemoteFile>& files) {
  Json list = Json::array();
  for (const RemoteFile& file : files) {
    list.push_back({{"path", file.path}, {"md5", file.md5}, {"generation", file.generation}});
    if (file.size) list.back()["size"] = *file.size;
  }
  return list;
}

std::vector<RemoteFile> files_in(const Json& object, const char* key) {
  std::vector<RemoteFile> files;
  for (const Json& listed : member<std::vector<Json>>(object, key)) {
    const auto path = member<std::string>(listed, "path");
    files.push_back({.path = path,
                     .name = Path(path).filename(),
                     .md5 = member<std::string>(listed, "md5"),
                     .generation = member<std::string>(listed, "generation")});
    if (listed.contains("size")) files.back().size = member<uint64_t>(listed, "size");
  }
  return files;
}

std::vector<std::string> missing_from(const std::vector<RemoteFile>& folder, const SharkEntry& entry) {
  std::vector<std::string> names = names_in(entry);
  std::erase_if(names, [&](const std::string& name) { return std::ranges::count(folder, name, &RemoteFile::name); });
  return names;
}

Offer offer_of(const SharkEntry& entry, const std::string& version, const std::vector<RemoteFile>& folder) {
  SharkFiles files;
  for (const std::string& name : names_in(entry)) {
    files.own.push_back(*std::ranges::find(folder, name, &RemoteFile::name));
  }
  std::ranges::copy_if(folder, std::back_inserter(files.neighbours), [&](const RemoteFile& file) {
    return file.name.ends_with(".mlir") && file.name != entry.mlir();
  });
  return {.id = {entry.flat_name(), version, entry.variant()},
          .meta = {{"frontend", entry.frontend},
                   {"batch_size", std::to_string(entry.batch_size)},
                   {"dynamic", entry.is_dynamic ? "true" : "false"},
                   {"tuned", entry.tuned}},
          .revision = sha256_of(joined(files.own, "\n", [](const RemoteFile& file) { return file.edition(); })),
          .manifest = canonical({{"own", json_of(files.own)}, {"neighbours", json_of(files.neighbours)}})};
}

[[noreturn]] void reject_as_absent(const Source& source, const Selector& wanted, const std::string& folder,
                                   std::string_view cause) {
  reject("SHARK's tank has no {}: {} {}", wanted.describe(), in_quotes(source.location_of(folder)), cause);
}

// A tank with no versions holds its entries itself, as SHARK's cache does.
std::string find_version(Source& source, const std::string& wanted, Patience patience) {
  std::string sought = wanted.empty() ? kNightly : wanted;
  std::vector<std::string> versions = source.list(sought, Depth::Children, patience).folders;
  for (std::string& folder : versions) folder.pop_back();
  if (std::ranges::count(versions, sought) > 0) return sought;
  if (wanted.empty()) return "";
  if (versions.size() == 1 && names_shark_version(wanted, versions.front())) return versions.front();
  reject("{} has no version {}{}", in_quotes(source.location()), in_quotes(wanted),
         versions.empty() ? "" : "; it has " + joined(versions, ", ", in_quotes));
}

// A web server lists nothing, so hash.npy has to stand for the whole folder.
Offer probe(Source& source, const Selector& wanted, const SharkEntry& entry, Patience patience) {
  const auto versions = wanted.version.empty() ? std::vector<std::string>{kNightly, ""} : std::vector{wanted.version};
  for (const std::string& version : versions) {
    const std::string folder = as_prefix(version) + entry.folder() + "/";
    const std::optional<std::string> hash = source.probe(folder + kSharkHash, patience);
    if (!hash) continue;
    std::vector<std::string> names = names_in(entry);
    for (const bool is_dynamic : {true, false}) {
      names.push_back(SharkEntry{entry.name, entry.frontend, entry.batch_size, is_dynamic}.mlir());
    }
    std::vector<RemoteFile> files;
    for (const std::string& name : names) {
      files.push_back({.path = folder + name, .name = name, .generation = sha256_of(*hash)});
    }
    return offer_of(entry, version, files);
  }
  reject_as_absent(source, wanted, as_prefix(versions.front()) + entry.folder(),
                   formatted("has no {} that may be read", kSharkHash));
}

Json survey(const Cache& cache, Source& source, const std::string& wanted) {
  const std::string key = formatted("{}\nSHARK {}", source.whole_location_of(""), wanted);
  const std::optional<std::string> last = cache.recall(key);
  try {
    const Patience patience = last ? Patience::Brief : Patience::Full;
    const std::string version = find_version(source, wanted, patience);
    const Listing listing = source.list(as_prefix(version), Depth::Everything, patience);
    Json found = {{"version", version}, {"files", json_of(listing.files)}};
    cache.remember(key, canonical(found));
    return found;
  } catch (const Unavailable& failure) {
    if (!last) throw;
    if (!source.is_offline()) {
      cache.observer().note(formatted("{}; using the listing in the cache, which may be out of date", failure.what()));
    }
    return parse_document(*last, "the listing in the cache");
  }
}

}  // namespace

SharkFiles SharkFiles::of(const Offer& offer) {
  const Json manifest = parse_document(offer.manifest, "the record");
  return {files_in(manifest, "own"), files_in(manifest, "neighbours")};
}

Offer find_shark_offer(Source& source, const Selector& wanted, Patience patience) {
  const SharkEntry entry = SharkEntry::of(wanted);
  if (!wanted.version.empty() && !is_safe_name(wanted.version)) {
    reject("{} is not the name of a version", in_quotes(wanted.version));
  }
  if (!source.can_list()) return probe(source, wanted, entry, patience);

  const std::string version = find_version(source, wanted.version, patience);
  const std::string folder = as_prefix(version) + entry.folder();
  const std::vector<RemoteFile> files = source.list(folder + "/", Depth::Children, patience).files;
  if (const std::vector<std::string> missing = missing_from(files, entry); !missing.empty()) {
    reject_as_absent(source, wanted, folder,
                     files.empty() ? "is not there; camber tank list shows the names and variants that are"
                                   : "lacks " + joined(missing, ", ", in_quotes));
  }
  return offer_of(entry, version, files);
}

std::vector<Offer> list_shark_offers(const Cache& cache, Source& source, const std::string& version) {
  const Json found = survey(cache, source, version);
  const auto taken = member<std::string>(found, "version");
  std::map<std::string, std::vector<RemoteFile>> folders;
  for (const RemoteFile& file : files_in(found, "files")) {
    folders[Path(file.path.substr(as_prefix(taken).size())).parent_path()].push_back(file);
  }
  std::vector<Offer> offers;
  for (const auto& [folder, files] : folders) {
    for (const RemoteFile& file : files) {
      const std::optional<SharkEntry> entry = SharkEntry::stored_as(folder, file.name);
      if (entry && missing_from(files, *entry).empty()) offers.push_back(offer_of(*entry, taken, files));
    }
  }
  std::ranges::sort(offers, {}, &Offer::id);
  return offers;
}

bool names_shark_version(const std::string& wanted, const std::string& version) {
  return version.starts_with(wanted) &&
         (wanted.empty() || wanted == version || version[wanted.size()] == '-' || version[wanted.size()] == '_');
}

}  // namespace camber::tank
