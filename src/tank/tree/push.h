// Adding an entry to a tank in a folder, and withdrawing one.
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

struct Pushed {
  Selector id;
  std::optional<Offer> predecessor;  // the entry that it replaces, or else the one that was the latest
};

// The objects go first and the index last, so a push that fails leaves the tank as it was.
Pushed push(const Upload& upload, const Path& folder, const Observer& observer);

// Afterwards only a pull that names the version gets it. Its files and signatures stay.
void yank(const Selector& entry, const Path& folder, bool undo, const Observer& observer);

}  // namespace camber::tank
