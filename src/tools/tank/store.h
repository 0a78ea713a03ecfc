// `tank pull` and `tank list`, whole, for the command line and for Python.
#pragma once

#include "tank/listing.h"

namespace camber {

struct StoreRequest {
  std::optional<std::string> source;
  std::optional<Path> cache;
  std::string layout = "camber";
  std::optional<std::string> selector_version;
  std::vector<Path> trusted_keys;
  std::string device = "auto";
  std::string target;
  tank::NetworkOptions network;
};

struct PullRequest {
  StoreRequest store;
  tank::Selector wanted;
  bool update = false;
  bool force = false;

  // The parts of a variant in SHARK's tank.
  std::optional<std::string> frontend;
  std::optional<int> batch_size;
  bool is_dynamic = false;
  std::optional<std::string> tuned;
};

struct Pulled {
  tank::Record record;
  Path path;
  std::map<std::string, Path> files;
};

Pulled pull_entry(const PullRequest& request, const Observer& observer);

// The source's entries, or without one the cache's. Only SHARK's tank is listed by `version`.
std::vector<tank::Row> list_entries(const StoreRequest& request, const std::string& version, const Observer& observer);

}  // namespace camber
