// What SHARK's tank offers. It has no index, so that is worked out from the names of its files.
#pragma once

#include "tank/layout.h"
#include "tank/stores/shark_names.h"

namespace camber::tank {

inline constexpr const char* kSharkHash = "hash.npy";
inline constexpr const char* kSharkFunction = "function_name.npy";
inline constexpr const char* kSharkInputs = "inputs.npz";
inline constexpr const char* kSharkGolden = "golden_out.npz";

struct SharkFiles {
  std::vector<RemoteFile> own;         // the model first
  std::vector<RemoteFile> neighbours;  // other models of the same folder, which share its hash.npy

  static SharkFiles of(const Offer& offer);
};

// Without a version, it is that of "nightly". The offer says which was taken.
Offer find_shark_offer(Source& source, const Selector& wanted, Patience patience);

// The complete entries of one version: as they were last seen, if the source is out of reach.
std::vector<Offer> list_shark_offers(const Cache& cache, Source& source, const std::string& version);

// SHARK names a version by a date and a commit, so its first parts will do: "2023-05" for "2023-05-01_abc".
bool names_shark_version(const std::string& wanted, const std::string& version);

}  // namespace camber::tank
