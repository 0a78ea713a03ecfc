// One model being put together from parts: their graphs spliced in, their output vectors joined, and states added.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/builder.h"
#include "openpilot/compose/roles.h"

namespace camber::openpilot {

class Assembly {
 public:
  explicit Assembly(Pipeline pipeline) { model_.pipeline = pipeline; }
  Assembly(const Assembly&) = delete;
  Assembly& operator=(const Assembly&) = delete;

  ir::Graph& graph() { return model_.graph; }

  // The input of this name, declared on first use.
  ir::Value input(const std::string& name, DType declared_dtype, const Shape& shape);

  // What the state holds as a step begins. Each state needs one update().
  ir::Value state(const std::string& name, DType dtype, const Shape& shape);
  void update(const ir::Value& state, const ir::Value& next);

  // Runs `part` on what `feed` gives for its inputs, which need only have the right number of elements. States, and
  // inputs for which `feed` gives no value, are handled here.
  void add(const Part& part, const std::function<std::optional<ir::Value>(const PartInput&)>& feed);

  // A head of the parts added so far, as one row. `reader` is the input that needs it.
  ir::Value head(const std::string& name, const std::string& reader) const;

  Model finish() &&;

 private:
  void add_outputs(const Part& part, const std::vector<ir::Value>& arguments, const std::vector<ir::Value>& results);
  void add_heads(const Part& part, const ir::Value& vector);
  void add_provenance(const Model& part);

  Model model_;
  std::optional<ir::Value> joined_;  // [1,N]
  std::vector<ir::Value> reports_;
};

}  // namespace camber::openpilot
