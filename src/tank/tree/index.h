// A tank's index: every entry's manifest, with its signatures, oldest first. It is the only file that ever changes, so
// a reader sees the tank before a push or after it.
#pragma once

#include <set>

#include "tank/tree/keys.h"
#include "tank/tree/manifest.h"

namespace camber::tank {

inline constexpr const char* kIndexPath = "index.json";
inline std::string object_path_in_tree(const Digest& digest) { return "objects/" + digest.sha256; }

class Index {
 public:
  Index() = default;
  Index(std::string_view text, std::string origin);

  const std::vector<Offer>& offers() const { return offers_; }

  // The variant is the one named, else "default", else the only one. The version is the one named, else the last added
  // that is not yanked.
  const Offer& find(const Selector& wanted) const;
  bool is_latest(const Offer& offer) const;               // which is one of offers()
  const Offer* latest_like(const Selector& entry) const;  // of its name and variant, or null

  bool is_yanked(const Selector& entry) const { return yanked_.contains(entry); }
  void set_yanked(const Selector& entry, bool is_yanked);

  // Adds an entry, and gives its version. Without one it takes the next number, unless nothing has changed. An entry
  // that has not changed keeps its signatures, and one that has is refused unless it `may_replace` the old.
  std::string add(Manifest manifest, const std::optional<SigningKey>& key, bool may_replace);

  std::string text() const;

 private:
  std::string version_for(Manifest manifest) const;

  std::string origin_;
  std::vector<Offer> offers_;
  std::set<Selector> yanked_;
};

struct Endorsement {
  std::optional<std::string> signer;  // a trusted key that has signed the manifest
  std::string why_none;
};

Endorsement find_signer(const Offer& offer, const std::vector<std::string>& trusted_keys);

}  // namespace camber::tank
