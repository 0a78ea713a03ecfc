// Adding an entry to a tank in a folder.
#pragma once

#include <set>

#include "tank/observer.h"
#include "tank/tree/index.h"

namespace camber::tank {

struct Upload {
  struct Model {
    Path file;
    std::set<Path> data;
  };

  Selector id;  // without a version it gets the next, and without a variant the default one
  Properties meta;
  ModelOptions options;
  Precision precision = Precision::Exact;
  std::vector<Model> models;
  std::optional<Path> bound;  // options.bound, as an .npz file
  Path inputs;
  Path golden;
  std::string golden_by;
  std::vector<Path> artifacts;
  std::optional<SigningKey> key;
  bool may_replace = false;  // a version that the tank has with other content
};

// Rejects a bad name or folder, or an artifact of another model. Call it first: it needs no goldens, which take time.
void check_upload(const Upload& upload, const Path& folder, const Observer& observer);

// The objects go first and the index last, so a push that fails leaves the tank as it was. Gives the entry's version.
std::string push(const Upload& upload, const Path& folder, const Observer& observer);

}  // namespace camber::tank
