// The tensors that --extract names and the nodes that --keep-exact names.
//
// They are stored among a model's settings, as "--extract 1" and so on. So they go wherever its other options go, and a
// release that does not know them refuses to compile the model, rather than compiling another.
#pragma once

#include <string>
#include <vector>

#include "artifact/plan.h"

namespace camber {

struct NodeChoices {
  std::vector<std::string> extracted;  // in the order of the outputs
  std::vector<std::string> kept_exact;

  static NodeChoices among(const Properties& settings);
  void add_to(Properties& settings) const;
};

inline bool is_node_choice(const std::string& setting) { return setting.starts_with("--"); }
inline bool is_extraction(const std::string& setting) { return setting.starts_with("--extract "); }

}  // namespace camber
