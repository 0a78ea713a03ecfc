// If. A branch runs only when it is taken, unless computing both and selecting is quicker.
#include <algorithm>

#include "compiler/ir/contractions.h"
#include "compiler/onnx/ops/sequences.h"

namespace camber::onnx {
namespace {

// In terms. A real branch costs a few launches, and on a GPU a word from the host.
constexpr int64_t kQuickerThanBranching = 50'000;

// One branch, as a loop that takes one trip or none.
class Arm {
 public:
  Arm(Call& call, const Body& body, const Expr& is_taken)
      : graph_(call.graph()),
        is_taken_(is_taken),
        loop_(filled(graph_, {}, is_taken), true),
        first_node_(graph_.size()),
        first_check_(call.translation().index_checks.size()),
        results_(call.run(body, {})),
        end_node_(graph_.size()),
        end_check_(call.translation().index_checks.size()) {
    loop_.update(loop_.condition(), filled(graph_, {}, ir::literal(DType::Bool, 0)));
    loop_.close();
  }

  const Values& results() const { return results_; }

  bool has_loop() const {
    return std::any_of(graph_.nodes.begin() + first_node_, graph_.nodes.begin() + end_node_, ir::belongs_to_loop);
  }

  bool is_cheap() const {
    double terms = 0;
    for (ir::NodeId id = first_node_; id < end_node_; ++id) {
      const ir::Node& node = graph_[id];
      if (!node.result) continue;
      const Sizes& domain = is_contraction(node) || node.operands.empty() ? node.shape : node.operands.back().domain;
      terms += static_cast<double>(domain.count().bound()) *
               static_cast<double>(is_contraction(node) ? sizes_of(node).depth.bound() : 1);
    }
    return terms < kQuickerThanBranching && !has_loop();
  }

  // Makes the checks of its nodes count only if it is taken.
  void guard(std::vector<IndexCheck>& checks, bool runs_anyway) {
    const std::span own = std::span(checks).subspan(first_check_, end_check_ - first_check_);
    if (!runs_anyway) return carry_out_of(loop_, own);
    for (IndexCheck& check : own) check.fault = fault_where(graph_, is_taken_, only_element(check.fault));
  }

  // A value of the branch, for nodes after it. It holds anything if the branch was not taken.
  Value leaving(const Value& value, const Sizes& shape) {
    const Value variable = loop_.unset_variable(value.dtype(), shape.count().bound());
    loop_.update(variable, value);
    return loop_.final_value(variable, shape);
  }
  Expr leaving(const Size& size) {
    return size.is_constant() ? ir::position(size) : only_element(leaving(filled(graph_, {}, ir::position(size)), {}));
  }

 private:
  ir::Graph& graph_;
  Expr is_taken_;
  ir::LoopBuilder loop_;
  ir::NodeId first_node_;
  size_t first_check_;
  Values results_;
  ir::NodeId end_node_;
  size_t end_check_;
};

class Choice {
 public:
  Choice(Call& call, const Value& condition, const Body& then, const Body& otherwise)
      : call_(call),
        condition_(condition),
        then_(call, then, only_element(condition)),
        otherwise_(call, otherwise, unary(Op::Not, only_element(condition))) {}

  Values results() {
    const Values& first = then_.results();
    const Values& second = otherwise_.results();
    if (first.size() != second.size()) reject("they give different numbers of results");
    const auto is_plain = [&](const Value& value) { return call_.translation().is_plain(value); };
    const bool must_select = !std::ranges::all_of(first, is_plain) || !std::ranges::all_of(second, is_plain);
    if (must_select && (then_.has_loop() || otherwise_.has_loop()))
      reject("one has a loop, and gives a sequence or a narrow type");
    const bool selects = must_select || (then_.is_cheap() && otherwise_.is_cheap() &&
                                         std::ranges::equal(first, second, {}, &Value::shape, &Value::shape));
    for (Arm* arm : {&then_, &otherwise_}) arm->guard(call_.translation().index_checks, selects);
    Values results;
    for (size_t i = 0; i < first.size(); ++i) {
      if (selects) {
        results.push_back(either(call_, condition_, first[i], second[i]));
        continue;
      }
      const Sizes shape = shape_of(first[i], second[i]);
      const Value taken = then_.leaving(first[i], shape);
      results.push_back(either(call_, condition_, taken, otherwise_.leaving(second[i], shape)));
    }
    return results;
  }

 private:
  Sizes shape_of(const Value& first, const Value& second) {
    if (first.rank() != second.rank()) reject("their results have different numbers of axes");
    Sizes shape;
    for (int axis = 0; axis < first.rank(); ++axis) {
      const Size& a = first.shape()[axis];
      const Size& b = second.shape()[axis];
      if (a == b) {
        shape.push_back(a);
        continue;
      }
      const auto [entry, is_new] = chosen_sizes_.try_emplace(a.fingerprint().with(b.fingerprint()));
      if (is_new) {
        const Expr taken = then_.leaving(a);
        const Value chosen = filled(call_.graph(), {}, select(only_element(condition_), taken, otherwise_.leaving(b)));
        entry->second = stored_size(
            chosen, {std::max<int64_t>(std::min(a.range().min, b.range().min), 0), std::max(a.bound(), b.bound())});
      }
      shape.push_back(entry->second);
    }
    return shape;
  }

  Call& call_;
  Value condition_;
  Arm then_;
  Arm otherwise_;
  std::map<Fingerprint, Size> chosen_sizes_;
};

Results branch(Call& call) {
  const Value condition = reshape(call.input(0), {});
  const Body& then = call.body("then_branch");
  const Body& otherwise = call.body("else_branch");
  if (condition.dtype() != DType::Bool) reject("a condition must be bool, not {}", name_of(condition.dtype()));
  if (const std::optional<Tensor> known = call.known(condition))
    return call.run(known->to_integers()[0] != 0 ? then : otherwise, {});
  try {
    return Choice(call, condition, then, otherwise).results();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::BadInput) throw;
    call.translation().require_known(condition,
                                     formatted("it cannot run both branches ({}), so the condition", error.what()));
    throw;
  }
}

}  // namespace

Operators branch_operators() { return {{"If", branch}}; }

}  // namespace camber::onnx
