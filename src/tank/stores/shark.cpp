#include "tank/stores/shark.h"

#include <algorithm>

#include "tank/stores/member_hash.h"
#include "tank/stores/shark_index.h"

namespace camber::tank {
namespace {

constexpr const char* kMlirIsNeverRun = "camber fetches SHARK's MLIR, and does not run it";

// The checks of one entry's files, once they are in the cache's objects.
class Inspection {
 public:
  Inspection(const Cache& cache, Source& source, Draft& draft, const Offer& offer)
      : cache_(cache), source_(source), draft_(draft), offer_(offer), files_(SharkFiles::of(offer)) {}

  Contents run(const NumPyReader& numpy) {
    members_ = draft_.fetch(source_, files_.own);
    for (const char* archive : {kSharkInputs, kSharkGolden}) read(archive, numpy.check_npz);
    const std::string function_name = read(kSharkFunction, numpy.text_in_npy);
    check_hash(read(kSharkHash, numpy.text_in_npy));
    return {members_, {{"function_name", function_name}}};
  }

 private:
  template <class Parse>
  std::invoke_result_t<Parse, SharedBytes> read(const char* name, const Parse& parse) {
    const Member& file = *std::ranges::find(members_, name, &Member::name);
    const SharedBytes bytes = map_file(cache_.object_path(file.digest.sha256));
    try {
      return parse(bytes);
    } catch (const Error& fault) {
      give_up(formatted("cannot read its {}: {}", name, fault.what()));
    }
  }

  bool has_hash(const Member& model, const std::string& hash) const {
    return hash_of_members(cache_, {&model, 1}, "BLAKE2b512") == hash;
  }

  // SHARK writes hash.npy anew with each model that it adds to a folder, so it is that of the last one.
  void check_hash(const std::string& hash) {
    const Member& model = members_.front();
    if (has_hash(model, hash)) return;
    std::string unchecked;
    for (const RemoteFile& neighbour : files_.neighbours) {
      try {
        if (!has_hash(draft_.fetch(source_, {neighbour}).front(), hash)) continue;
      } catch (const Unavailable& failure) {
        if (source_.can_list()) throw;
        unchecked += formatted("; {}", failure.what());  // its name was only a guess
        continue;
      }
      return cache_.observer().note(formatted("{} is that of {}, so {} has {} to be checked against", kSharkHash,
                                              in_quotes(neighbour.name), in_quotes(model.name),
                                              files_.own.front().md5.empty() ? "no hash" : "only the bucket's MD5"));
    }
    give_up(formatted("{} does not have the BLAKE2b hash in {}{}", in_quotes(model.name), kSharkHash, unchecked));
  }

  [[noreturn]] void give_up(const std::string& cause) {
    draft_.abandon();
    throw Unavailable(formatted("{} in {} is damaged: {}", offer_.id.describe(), in_quotes(source_.location()), cause));
  }

  const Cache& cache_;
  Source& source_;
  Draft& draft_;
  const Offer& offer_;
  SharkFiles files_;
  std::vector<Member> members_;
};

// The tank's files change in place, so only their earlier hashes keep new ones from being mixed with old.
Contents repair(Source& source, const Offer& offer, Draft& draft, const Contents& earlier) {
  std::vector<RemoteFile> files = SharkFiles::of(offer).own;
  for (size_t index = 0; index < files.size(); ++index) {
    files[index].sha256 = earlier.members.at(index).digest.sha256;
    files[index].generation.clear();
  }
  try {
    return {draft.fetch(source, files), earlier.details};
  } catch (const Unavailable& failure) {
    throw Unavailable(formatted("{}; if the entry has changed there, pull it with --force", failure.what()));
  }
}

class SharkLayout final : public Layout {
 public:
  SharkLayout(const Cache& cache, NumPyReader numpy, std::string listed_version)
      : cache_(cache), numpy_(numpy), listed_version_(std::move(listed_version)) {}

  Offer resolve(Source& source, const Selector& wanted, Patience patience, Draft& /*draft*/) override {
    return find_shark_offer(source, wanted, patience);
  }

  Contents obtain(Source& source, const Offer& offer, Draft& draft, const Record* earlier) override {
    if (earlier != nullptr && earlier->offer.id == offer.id && earlier->offer.revision == offer.revision &&
        !draft.is_afresh()) {
      return repair(source, offer, draft, earlier->contents);
    }
    Contents contents = Inspection(cache_, source, draft, offer).run(numpy_);
    cache_.observer().note(kMlirIsNeverRun);
    return contents;
  }

  bool admits(const Selector& wanted, const Offer& cached) override {
    return names_shark_version(wanted.version, cached.id.version);
  }

  bool needs_every_member() const override { return true; }

  std::vector<ListedOffer> list(Source& source) override {
    std::vector<ListedOffer> listed;
    for (const Offer& offer : list_shark_offers(cache_, source, listed_version_)) {
      std::optional<uint64_t> size = 0;
      for (const RemoteFile& file : SharkFiles::of(offer).own) {
        size = size && file.size ? std::optional(*size + *file.size) : std::nullopt;
      }
      listed.push_back({offer, listed_version_.empty(), size, kMlirIsNeverRun});
    }
    return listed;
  }

 private:
  const Cache& cache_;
  NumPyReader numpy_;
  std::string listed_version_;
};

}  // namespace

std::unique_ptr<Layout> shark_layout(const Cache& cache, NumPyReader numpy, std::string listed_version) {
  return std::make_unique<SharkLayout>(cache, numpy, std::move(listed_version));
}

}  // namespace camber::tank
