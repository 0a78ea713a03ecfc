// How to compile ONNX files that come with no manifest.
#pragma once

#include "tank/tree/manifest.h"

namespace camber::tank {

struct Recipe {
  ModelOptions options;
  Precision precision = Precision::Exact;

  // The same files under other options are another variant: "default+5f0c1e9a" for "default".
  std::string variant_of(const std::string& plain_variant) const;
  bool is_plain() const;

  std::string text() const;  // JSON
  static Recipe parse(const std::string& text);
};

}  // namespace camber::tank
