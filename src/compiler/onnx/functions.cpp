#include "compiler/onnx/functions.h"

#include <algorithm>

namespace camber::onnx {
namespace {

class Specialiser {
 public:
  Specialiser(const Function& function, const Node& caller) : function_(function), caller_(caller) {
    for (size_t i = 0; i < function.inputs.size(); ++i) {
      if (i >= caller.inputs.size() || caller.inputs[i].empty()) omitted_.push_back(function.inputs[i].name);
    }
  }

  std::vector<Node> apply(std::vector<Node> nodes) const {
    for (Node& node : nodes) {
      for (std::string_view& input : node.inputs) {
        if (std::ranges::count(omitted_, input) != 0) input = {};
      }
      for (Attribute& attribute : node.attributes) fill_in(attribute);
      std::erase_if(node.attributes, [](const Attribute& attribute) { return !attribute.reference.empty(); });
    }
    return nodes;
  }

 private:
  // A reference that has neither an argument nor a default stays as it is.
  void fill_in(Attribute& attribute) const {
    if (attribute.graph) {
      Body body = *attribute.graph;
      body.nodes = apply(std::move(body.nodes));
      attribute.graph = std::make_shared<const Body>(std::move(body));
    }
    if (attribute.reference.empty()) return;
    for (const std::vector<Attribute>* values : {&caller_.attributes, &function_.defaults}) {
      const auto found = std::ranges::find(*values, attribute.reference, &Attribute::name);
      if (found == values->end()) continue;
      if (found->graph) reject("a graph cannot be passed to a function, as {} is", in_quotes(found->name));
      const std::string_view name = attribute.name;
      attribute = *found;
      attribute.name = name;
      return;
    }
  }

  const Function& function_;
  const Node& caller_;
  std::vector<std::string_view> omitted_;
};

}  // namespace

std::vector<Node> specialised_nodes(const Function& function, const Node& caller) {
  return Specialiser(function, caller).apply(function.nodes);
}

}  // namespace camber::onnx
