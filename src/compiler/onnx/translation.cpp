#include "compiler/onnx/translation.h"

#include <algorithm>
#include <set>

#include "compiler/ir/evaluate.h"
#include "compiler/model.h"
#include "compiler/onnx/limits.h"
#include "compiler/onnx/narrow_weights.h"

namespace camber::onnx {
namespace {

bool is_small(const ir::Node& node) {
  const auto fits = [](const Shape& shape) { return element_count(shape) <= kMaxKnownElements; };
  return fits(node.shape) && std::ranges::all_of(node.operands, fits, &ir::Operand::domain);
}

// `last` and all that it depends on, short of the nodes that are `settled`. In ascending order, sources come first.
std::set<ir::NodeId> ancestry(const ir::Graph& graph, ir::NodeId last, const std::function<bool(ir::NodeId)>& settled) {
  std::set<ir::NodeId> found;
  for (std::vector<ir::NodeId> pending = {last}; !pending.empty();) {
    const ir::NodeId id = pending.back();
    pending.pop_back();
    if (settled(id) || !found.insert(id).second) continue;
    std::ranges::copy(sources_of(graph, graph[id]), std::back_inserter(pending));
  }
  return found;
}

}  // namespace

ir::Value Translation::stored(std::string_view message) {
  if (const auto found = stored_.find(message.data()); found != stored_.end()) return found->second.first;
  const auto [code, shape, bytes] = tensors_.read(message);
  const NarrowType* type = narrow_type(code);
  const ir::Value value = type != nullptr ? with_type(narrow_weights(*this, *type, shape, bytes), type)
                                          : ir::constant(graph_, {element_type(code), shape, bytes});
  stored_[message.data()] = {value, bytes};
  return value;
}

const NarrowType* Translation::narrow_type_of(ir::Value value) const {
  while (!narrow_types_.empty()) {
    if (const auto found = narrow_types_.find(value.id); found != narrow_types_.end()) return found->second;
    if (!graph_[value.id].is<ir::Map>()) break;
    ir::Expr picked = graph_[value.id].result;
    while (picked->op == ir::Op::Select) picked = picked->arguments[1];
    if (picked->op != ir::Op::Load) break;
    value.id = picked->source;
  }
  return nullptr;
}

ir::Value Translation::with_type(const ir::Value& value, const NarrowType* type) {
  narrow_types_[value.id] = type;
  return value;
}

bool Translation::is_knowable(ir::NodeId id) {
  while (std::ssize(knowable_) <= id) {
    const ir::Node& node = graph_.nodes[knowable_.size()];
    const auto knowable = [&](ir::NodeId source) -> bool { return knowable_[source]; };
    knowable_.push_back(!node.is<ir::Input>() && !belongs_to_loop(node) && !has_run_time_sizes(node) &&
                        is_small(node) && std::ranges::all_of(sources_of(graph_, node), knowable));
  }
  return knowable_[id];
}

std::optional<Tensor> Translation::known(const ir::Value& value) {
  if (!is_knowable(value.id)) return std::nullopt;
  for (const ir::NodeId id : ancestry(graph_, value.id, [&](ir::NodeId node) { return known_.contains(node); })) {
    known_.emplace(id, ir::evaluate(graph_[id], [&](ir::NodeId source) -> const Tensor& { return known_.at(source); }));
  }
  return known_.at(value.id);
}

Tensor Translation::require_known(const ir::Value& value, const std::string& what) {
  if (std::optional<Tensor> tensor = known(value)) return *std::move(tensor);
  std::vector<std::string> flags;
  bool is_in_loop = false;
  for (const ir::NodeId id : ancestry(graph_, value.id, [&](ir::NodeId node) { return is_knowable(node); })) {
    const ir::Node& node = graph_[id];
    is_in_loop |= belongs_to_loop(node);
    if (!node.is<ir::Input>()) continue;
    flags.push_back(node.origin == kSizesPort ? "a --shape without ranges"
                                              : formatted("--bind {}=VALUE", printable(node.origin)));
  }
  if (flags.empty() && is_in_loop) reject("{} must be known at compile time, but a loop computes it", what);
  if (flags.empty()) {
    reject("{} must be known at compile time, but it takes a tensor over the limit of {} elements", what,
           kMaxKnownElements);
  }
  reject("{} must be known at compile time, but it depends on an input; if that never changes, give {}", what,
         joined(flags, " and "));
}

void Translation::count_attempt() {
  if (++attempts_ > kMaxLoopAttempts)
    reject("it has too many loops that fit neither being unrolled nor running as loops");
}

void Translation::count_unrolled(int64_t amount) {
  unrolled_ = checked_add(unrolled_, amount);
  if (unrolled_ > kMaxUnrolledNodes) reject("unrolling goes over the limit of {} nodes", kMaxUnrolledNodes);
}

}  // namespace camber::onnx
