// sunnypilot's catalogue of driving models: a JSON file of bundles, each with its files' URLs and hashes.
#pragma once

#include <limits>

#include "tank/observer.h"
#include "tank/record.h"

namespace camber::tank {

struct BundleFile {
  std::string name;
  std::string role;  // its model's type, such as "vision", or "vision metadata"
  std::string url;
  std::string sha256;               // of the whole file
  std::vector<std::string> chunks;  // their hashes, if the catalogue lists any
};

struct Bundle {
  // The short name, with the source commit as its version, or the index where that would not tell two apart.
  Selector id;
  int generation = 0;
  int selector_version = 0;
  Properties meta;  // the bundle's own fields and its overrides, as text
  Properties overrides;
  std::string json;

  static Bundle parse(const std::string& json);

  bool is_called(const std::string& name) const;

  // Each once, in order. A fault in them is rejected only here, since the rest is of use without them.
  std::vector<BundleFile> files() const;
};

// The values of minimum_selector_version that a build of sunnypilot takes.
struct SelectorVersions {
  int lowest = 0;
  int highest = std::numeric_limits<int>::max();

  static SelectorVersions parse(std::string_view text);  // "21" or "14..15"
  bool take(const Bundle& bundle) const {
    return lowest <= bundle.selector_version && bundle.selector_version <= highest;
  }
};

class Catalogue {
 public:
  // Unavailable unless it is a catalogue. A faulty bundle is left out, with a note.
  Catalogue(std::string_view text, std::string origin, SelectorVersions versions, const Observer& observer);

  std::vector<Bundle> bundles() const;  // those that the selector takes

  // By short name, display name or source commit. Two models may share a short name, so more than one match is refused.
  Bundle find(const Selector& wanted) const;

 private:
  std::string origin_;
  SelectorVersions versions_;
  std::vector<Bundle> bundles_;
};

}  // namespace camber::tank
