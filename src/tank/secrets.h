// The query of a URL may be a token or a signature, and a later pull needs it again. So the cache's records hold URLs
// concealed, and the whole ones are in files that only their owner can read. Other users still get every hit.
#pragma once

#include "tank/record.h"

namespace camber::tank {

// Whether a JSON document has a link with a query.
bool has_secret_links(std::string_view document);

// With its source, and the links in its manifest, concealed.
Record concealed(Record record);

class Secrets {
 public:
  explicit Secrets(Path folder) : folder_(std::move(folder)) {}

  // These write nothing if there is no secret, or if it is kept already.
  void keep(const std::string& location) const;
  void keep(const Record& record) const;

  // What this user cannot find stays concealed.
  std::string revealed(const std::string& location) const;
  std::string revealed_manifest(const Record& record) const;

  void keep_only_those_of(const std::vector<Record>& records) const;

 private:
  void store(const std::string& shown, const std::string& whole) const;
  Path path_of(const std::string& shown) const { return folder_ / sha256_of(shown); }

  Path folder_;
};

}  // namespace camber::tank
