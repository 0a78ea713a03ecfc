// What an entry of camber's own tank holds. docs/tank.md has the format.
#pragma once

#include "tank/record.h"

namespace camber::tank {

inline constexpr const char* kDefaultVariant = "default";

struct ModelFiles {
  Member model;
  std::vector<Member> data;  // external tensors, named relative to the model
};

struct Precompiled {
  Member file;
  uint64_t format_version = 0;
  std::vector<Variant> variants;  // only what it takes to choose one: no kernels or launches
};

struct Manifest {
  Selector id;
  Properties meta;
  ModelOptions options;  // but for the bound inputs, which are arrays in a file
  Precision precision = Precision::Exact;
  std::vector<ModelFiles> models;
  std::optional<Member> bound;
  Member inputs;
  Member golden;
  std::string golden_by;  // "interpreter" or "publisher"
  std::vector<Precompiled> artifacts;
};

// Canonical JSON, without signatures.
std::string serialise(const Manifest& manifest);

// Throws NewerFormat for one that only a later release can read, and rejects one that is not valid.
Manifest parse_manifest(const Offer& offer);

}  // namespace camber::tank
