// `tank pull` and `tank list`, whole, for the command line and for Python.
#pragma once

#include "tank/listing.h"
#include "tools/compile/model_request.h"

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

  // For bare ONNX files. The model's files are the fallback: what to make the entry of, if the source cannot give it.
  std::optional<std::string> sha256;
  ModelRequest model;
  bool has_late_fallback = false;  // the caller can come up with such files, if pull_entry asks for them
};

struct Pulled {
  tank::Record record;
  Path path;
  std::map<std::string, Path> files;
};

Pulled describe_entry(const tank::Cache& cache, const tank::Record& record);

// Gives nothing only if a late fallback is needed. Its files then go to make_entry, in the same request.
std::optional<Pulled> pull_entry(const PullRequest& request, const Observer& observer);
Pulled make_entry(const PullRequest& request, const Observer& observer);

// The source's entries, or without one the cache's. Only SHARK's tank is listed by `version`.
std::vector<tank::Row> list_entries(const StoreRequest& request, const std::string& version, const Observer& observer);

}  // namespace camber
