#include "compiler/onnx/scope.h"

#include "compiler/onnx/context.h"
#include "compiler/onnx/limits.h"

namespace camber::onnx {

Scope::Scope(Translation& translation, const Body& body, const Opsets& opsets, Scope* outer, int depth)
    : translation_(translation), body_(body), opsets_(opsets), outer_(outer), depth_(depth) {
  check_nesting(depth);
}

Scope::Scope(Translation& translation)
    : Scope(translation, translation.file(), translation.file().opsets, nullptr, 0) {}

Scope::Scope(const Body& subgraph, Scope& outer)
    : Scope(outer.translation_, subgraph, outer.opsets_, &outer, outer.depth_ + 1) {}

Scope::Scope(const Function& function, Scope& caller)
    : Scope(caller.translation_, function, function.opsets, nullptr, caller.depth_ + 1) {}

int64_t Scope::opset_of(std::string_view domain) const {
  const auto found = opsets_.find(domain);
  return found == opsets_.end() ? translation_.file().opset_of(domain) : found->second;
}

void Scope::define(std::string_view name, const ir::Value& value) {
  check_rank(value.shape().size());
  if (body_.initializers.contains(name) || !values_.emplace(name, value).second) {
    reject("{} is defined twice", in_quotes(name));
  }
}

ir::Value Scope::find(std::string_view name) {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  const auto stored = body_.initializers.find(name);
  if (stored == body_.initializers.end()) {
    if (outer_ == nullptr) reject("no input, weight or node defines {}", in_quotes(name));
    return outer_->find(name);
  }
  const ir::Value weight = within("weight " + in_quotes(name), [&] { return translation_.stored(stored->second); });
  graph()[weight.id].origin = name;
  return values_[stored->first] = weight;
}

const SharedBytes* Scope::weight(std::string_view name) const {
  const auto found = body_.initializers.find(name);
  if (found == body_.initializers.end() || !values_.contains(name)) return nullptr;
  return &translation_.stored_bytes(found->second);
}

}  // namespace camber::onnx
