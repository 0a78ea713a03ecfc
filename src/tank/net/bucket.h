// Google Cloud Storage's JSON API, without credentials. STORAGE_EMULATOR_HOST names another server for it.
#pragma once

#include "tank/source.h"

namespace camber::tank {

class Bucket {
 public:
  explicit Bucket(const std::string& location);  // gs://BUCKET[/FOLDER]

  std::string media_url(const std::string& path) const;

  using Fetch = std::function<std::optional<std::string>(const std::string& url)>;
  Listing list(const std::string& prefix, Depth depth, const Fetch& fetch) const;

 private:
  std::string name_;
  std::string folder_;  // empty, or with a slash at its end
};

}  // namespace camber::tank
