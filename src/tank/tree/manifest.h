// What an entry of camber's own tank holds. docs/reference/formats.md has the format.
#pragma once

#include "tank/record.h"

namespace camber::tank {

inline constexpr const char* kDefaultVariant = "default";

// What the cache calls an entry's files.
inline constexpr const char* kArtifactName = "model.camber";
inline constexpr const char* kInputsName = "inputs.npz";
inline constexpr const char* kGoldenName = "golden.npz";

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

// A manifest's "options" alone, as JSON, but for the bound inputs.
std::string serialise_options(const Manifest& manifest);
Manifest parse_options(const std::string& text);

// A folder for each model, since two may share a name, as may their data files.
std::string model_member_name(size_t model, const std::string& file);

// Canonical JSON, without signatures.
std::string serialise(const Manifest& manifest);

// Throws NewerFormat for one that only a later release can read, and rejects one that is not valid.
Manifest parse_manifest(const Offer& offer);

}  // namespace camber::tank
