#include "compiler/onnx/ops/dequantised.h"

#include <algorithm>
#include <cmath>

namespace camber::onnx {
namespace {

bool varies_only_along(const Scaled& scaled, int axis) {
  const int own_axis = axis - (scaled.whole.rank() - scaled.scale.rank());
  return scaled.scale.size() == 1 || (own_axis >= 0 && scaled.scale.size() == scaled.scale.shape()[own_axis]);
}

// The importer does not work out large weights, which are a cast, a broadcast and a subtraction away from their
// constant.
bool is_constant(Call& call, ir::NodeId id, int depth = 3) {
  const ir::Node& node = call.graph()[id];
  if (node.is<ir::Constant>() || call.translation().is_knowable(id)) return true;
  return node.is<ir::Map>() && depth > 0 && std::ranges::all_of(sources_of(call.graph(), node), [&](ir::NodeId source) {
           return is_constant(call, source, depth - 1);
         });
}

bool are_equal(Call& call, const Value& a, const Value& b) {
  const std::optional<Tensor> same = call.known(each(Op::Equal, a, b));
  return same && std::ranges::count(same->to_integers(), 0) == 0;
}

}  // namespace

Value real_of(Call& call, const Scaled& scaled) {
  const Value real = each(Op::Mul, scaled.whole, broadcast_to(scaled.scale, scaled.whole.shape()));
  if (real.shape().count() != 0) call.translation().scaled.emplace(real.id, scaled);
  return real;
}

const Scaled* as_scaled(Call& call, const Value& real, Scaled::Kind kind) {
  const auto found = call.translation().scaled.find(real.id);
  return found != call.translation().scaled.end() && found->second.kind == kind ? &found->second : nullptr;
}

bool is_tame(Call& call, const Value& scales) {
  const std::optional<Tensor> known = call.known(scales);
  return known && std::ranges::all_of(known->to_doubles(),
                                      [](double scale) { return std::isnormal(static_cast<float>(scale)); });
}

Value layer_product(Call& call, const Value& x, const Value& weights, int channel_axis, const Product& product) {
  const Scaled* const left = as_scaled(call, x, Scaled::Kind::Bytes);
  const Scaled* const right = as_scaled(call, weights, Scaled::Kind::Bytes);
  if (left == nullptr || right == nullptr || left->scale.size() != 1 || !varies_only_along(*right, channel_axis) ||
      !is_constant(call, right->whole.id))
    return product(x, weights);

  const Value scale = each(Op::Mul, reshape(left->scale, {}), reshape(right->scale, {right->scale.size()}));
  std::vector<int> summed_axes = axes_between(0, weights.rank());
  std::erase(summed_axes, channel_axis);
  const std::optional<Value> sums =
      is_tame(call, scale) ? try_exact_product(call, left->whole, right->whole, summed_axes, product) : std::nullopt;
  return sums ? real_of(call, {cast(*sums, DType::F32), scale, Scaled::Kind::Sums}) : product(x, weights);
}

Value layer_sum(Call& call, const Value& y, const Value& bias, const std::function<Value(const Value&)>& lay_out) {
  const Scaled* const sums = as_scaled(call, y, Scaled::Kind::Sums);
  const Scaled* const steps = as_scaled(call, bias, Scaled::Kind::Other);
  const Value real = each(Op::Add, y, lay_out(bias));
  if (sums == nullptr || steps == nullptr || real.shape() != y.shape() ||
      !are_equal(call, sums->scale, lay_out(broadcast_to(steps->scale, bias.shape()))))
    return real;
  return real_of(call, {each(Op::Add, sums->whole, lay_out(steps->whole)), sums->scale, Scaled::Kind::Sums});
}

}  // namespace camber::onnx
