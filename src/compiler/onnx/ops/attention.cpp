// Attention, ONNX's and com.microsoft's, and rotary embeddings.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "compiler/onnx/ops/quantised.h"

namespace camber::onnx {
namespace {

constexpr double kMinusInfinity = -std::numeric_limits<double>::infinity();

// From [batch, length, heads * size] to [batch, heads, length, size].
Value split_heads(const Value& x, int64_t heads) {
  if (x.rank() != 3 || heads < 1 || x.shape()[2] % heads != 0)
    reject("{} does not divide into {} heads", to_string(x.shape()), heads);
  return transpose(reshape(x, {x.shape()[0], x.shape()[1], heads, x.shape()[2] / heads}), {0, 2, 1, 3});
}

Value join_heads(const Value& x) {
  const Sizes& shape = x.shape();
  return reshape(transpose(x, {0, 2, 1, 3}), {shape[0], shape[2], shape[1] * shape[3]});
}

Value in_heads(Call& call, const Value& x, std::string_view count) {
  if (x.rank() != 4) return split_heads(x, call.integer(count));
  call.ignore({count});
  return x;
}

// Each head of `x` serves a run of the queries' heads.
Value shared_among(const Value& x, int64_t heads) {
  Sizes shape = x.shape();
  if (shape[1] == 0 || heads % shape[1] != 0) reject("{} heads cannot serve {}", shape[1], heads);
  const int64_t run = heads / std::exchange(shape[1], heads);
  return ir::map(*x.graph, shape, x.dtype(),
                 [&](const Indices& at) { return x.at({at[0], at[1] / run, at[2], at[3]}); });
}

// [batch, heads, queries, keys]
Value scores_of(const Value& queries, const Value& keys, std::optional<double> scale) {
  const double factor = scale.value_or(1 / std::sqrt(static_cast<double>(queries.shape()[3])));
  return each(matmul(require_float(queries), transpose(shared_among(keys, queries.shape()[1]), {0, 1, 3, 2})),
              [&](const Expr& score) { return score * factor; });
}

Value weighted(const Value& weights, const Value& values) {
  return matmul(weights, shared_among(values, weights.shape()[1]));
}

Value masked(const Value& scores, const ir::ElementAt& is_visible, double fill = kMinusInfinity) {
  return ir::map(*scores.graph, scores.shape(), scores.dtype(), [&](const Indices& at) {
    return select(is_visible(at), scores.at(at), ir::literal(scores.dtype(), fill));
  });
}

Value causal(const Value& scores, const Size& past, double fill = kMinusInfinity) {
  return masked(scores, [&](const Indices& at) { return 0 <= position(at[2] + past - at[3]); }, fill);
}

Value with_past(Call& call, size_t i, const Value& x) {
  return call.has_input(i) ? ir::concat({call.input(i), x}, 2) : x;
}

// A mask may stop short of the last keys, which are then hidden. Before opset 24 a single column is broadcast instead.
Value with_mask(const Value& scores, const Value& given, int64_t opset) {
  require_rank(given, 1);
  Sizes shape = scores.shape();
  if (opset >= 24 || given.shape().back() != 1) shape.back() = smaller(shape.back(), given.shape().back());
  const Value mask = broadcast_to(given, shape);
  if (mask.dtype() == DType::Bool) {
    return masked(scores, [&](const Indices& at) { return element_or(mask, at, ir::literal(DType::Bool, 0)); });
  }
  const Value bias = cast(mask, scores.dtype());
  return ir::map(*scores.graph, scores.shape(), scores.dtype(), [&](const Indices& at) {
    return scores.at(at) + element_or(bias, at, ir::literal(bias.dtype(), kMinusInfinity));
  });
}

// With the lengths of a padded cache, the queries are the last of its keys.
Value within_lengths(const Value& scores, const Value& lengths, bool is_causal) {
  require_shape(lengths, {scores.shape()[0]});
  return masked(scores, [&](const Indices& at) {
    return position(is_causal ? at[3] + (scores.shape()[2] - 1) - at[2] : at[3]) < lengths.at({at[0]});
  });
}

// A query that can see no key has no weights.
Value weights_of(const Value& scores, bool may_hide_all) {
  if (!may_hide_all) return softmax(scores, 3);
  const Value tops = reduce(scores, Combine::Max, {3}, true);
  const Value powers =
      each(scores, tops, [](const Expr& score, const Expr& top) { return unary(Op::Exp, score - top); });
  const Value weights = each(Op::Div, powers, reduce(powers, Combine::Sum, {3}, true));
  return each(weights, tops, [](const Expr& weight, const Expr& top) {
    return select(binary(Op::Equal, top, kMinusInfinity), ir::literal(weight->dtype, 0), weight);
  });
}

Results attention(Call& call) {
  call.ignore({"softmax_precision"});  // never narrower than float32
  const Value queries = in_heads(call, call.input(0), "q_num_heads");
  const Value new_keys = in_heads(call, call.input(1), "kv_num_heads");
  const Value keys = with_past(call, 4, new_keys);
  const Value values = with_past(call, 5, in_heads(call, call.input(2), "kv_num_heads"));
  const double cap = call.real("softcap", 0);
  const bool is_causal = call.flag("is_causal");

  const Value raw = scores_of(queries, keys, call.has("scale") ? std::optional(call.real("scale")) : std::nullopt);
  const Value capped = cap > 0 ? each(raw, [&](const Expr& score) { return unary(Op::Tanh, score / cap) * cap; }) : raw;
  Value scores = call.has_input(3) ? with_mask(capped, call.input(3), call.opset()) : capped;
  if (call.has_input(6)) {
    scores = within_lengths(scores, call.input(6), is_causal);
  } else if (is_causal) {
    scores = causal(scores, keys.shape()[2] - new_keys.shape()[2]);
  }
  const Value weights = weights_of(scores, call.has_input(3) || call.has_input(6));
  const Value y = weighted(cast(weights, values.dtype()), values);

  const std::array stages = {raw, capped, scores, weights};
  const int64_t stage = call.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage >= std::ssize(stages)) reject("qk_matmul_output_mode cannot be {}", stage);
  return std::vector{cast(call.input(0).rank() == 3 ? join_heads(y) : y, queries.dtype()), keys, values, stages[stage]};
}

// The state [batch, heads, key size, value size] decays, and gains the outer product of each key and value.
Results linear_attention(Call& call) {
  call.ignore({"chunk_size"});  // a hint for speed
  const std::string_view rule = call.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  const int64_t heads = call.integer("kv_num_heads");
  const Value queries = split_heads(require_float(call.input(0)), call.integer("q_num_heads"));
  const Value keys = split_heads(call.input(1), heads);
  const Value values = split_heads(call.input(2), heads);
  const Sizes shape = {keys.shape()[0], heads, keys.shape()[3], values.shape()[3]};
  Value state = call.has_input(3) ? call.input(3) : filled(call.graph(), shape, ir::literal(keys.dtype(), 0));
  require_shape(state, shape);

  constexpr int64_t kNodesPerStep = 16;
  call.translation().count_unrolled(queries.shape()[2] * kNodesPerStep);
  std::vector<Value> outputs;
  for (int64_t step = 0; step < queries.shape()[2]; ++step) {
    const auto row = [&](const Value& x) { return slice(x, 2, step, 1); };
    const auto column = [&](const Value& x) { return moved_axis(row(x), 3, 2); };
    if (rule.starts_with("gated")) {
      state = each(state, column(split_heads(call.input(4), heads)),
                   [](const Expr& old, const Expr& decay) { return old * unary(Op::Exp, decay); });
    }
    Value value = row(values);
    if (rule.ends_with("delta")) {
      require_rank(call.input(5), 3);
      const Value error = each(Op::Sub, value, matmul(row(keys), state));
      value = each(Op::Mul, error, row(split_heads(call.input(5), call.input(5).shape()[2])));
    }
    state = each(Op::Add, state, each(Op::Mul, column(keys), value));
    require_shape(state, shape);
    outputs.push_back(weighted(row(queries), state));
  }
  const double given = call.real("scale", 0);
  const double scale = given != 0 ? given : 1 / std::sqrt(static_cast<double>(shape[2]));
  return std::vector{each(join_heads(concat(outputs, 2)), [&](const Expr& y) { return y * scale; }), state};
}

// Either each sequence's length, or a flag for each key, or for each query and key.
Value with_key_mask(const Value& scores, const Value& mask, double fill) {
  const Sizes& shape = scores.shape();
  const std::array<Sizes, 3> shapes = {Sizes{shape[0]}, {shape[0], shape[3]}, {shape[0], shape[2], shape[3]}};
  require_shape(mask, shapes[std::clamp(mask.rank(), 1, 3) - 1]);
  return ir::map(*scores.graph, shape, scores.dtype(), [&](const Indices& at) {
    const Expr visible = mask.rank() == 1
                             ? position(at[3]) < cast(mask.at({at[0]}), DType::I64)
                             : 0 < mask.at(mask.rank() == 2 ? Indices{at[0], at[3]} : Indices{at[0], at[2], at[3]});
    return select(visible, scores.at(at), scores.at(at) + fill);
  });
}

// What com.microsoft's operators share, from the projected heads on. `mask` and `bias` are places among the inputs.
Value attend(Call& call, const Values& heads, size_t mask, std::optional<size_t> bias) {
  const auto [queries, keys, values] = std::tie(heads[0], heads[1], heads[2]);
  const double scale = call.real("scale", 0);
  const double fill = call.real("mask_filter_value", -10000);
  Value scores = scores_of(queries, keys, scale == 0 ? std::nullopt : std::optional(scale));
  if (bias && call.has_input(*bias)) scores = each(Op::Add, scores, broadcast_to(call.input(*bias), scores.shape()));
  if (call.has_input(mask)) scores = with_key_mask(scores, call.input(mask), fill);
  if (call.flag("unidirectional")) {
    if (!demand_equal(call.graph(), queries.shape()[2], keys.shape()[2]))
      reject("unidirectional attention needs as many keys as queries");
    scores = causal(scores, 0);
  }
  return join_heads(weighted(softmax(scores, 3), values));
}

// The queries, keys and values that lie side by side in `all`.
Values unpacked_heads(Call& call, const Value& all) {
  require_rank(all, 3);
  const Integers widths = call.integers("qkv_hidden_sizes", Integers(3, all.shape()[2] / 3));
  if (widths.size() != 3) reject("qkv_hidden_sizes should have 3 values");
  std::vector<Value> heads;
  int64_t start = 0;
  for (const int64_t width : widths) {
    heads.push_back(split_heads(slice(all, 2, start, width), call.integer("num_heads")));
    start += width;
  }
  return heads;
}

Results packed_attention(Call& call) {
  const Value x = call.input(0);
  Value all = multiply(x, call.input(1));
  if (call.has_input(2)) all = each(Op::Add, all, call.input(2));
  return attend(call, unpacked_heads(call, all), 3, 5);
}

Results quantised_attention(Call& call) {
  const Value all = quantised_dense_layer(call, {.scales = 3, .zeros = 6, .bias = 2});
  return attend(call, unpacked_heads(call, all), 5, std::nullopt);
}

Results multi_head_attention(Call& call) {
  std::vector<Value> heads;
  int64_t start = 0;
  for (size_t i = 0; i < 3; ++i) {
    Value x = call.input(i);
    require_rank(x, 3);
    const int64_t width = x.shape().back();
    if (call.has_input(3)) x = each(Op::Add, x, slice(reshape(call.input(3), {call.input(3).size()}), 0, start, width));
    start += width;
    heads.push_back(split_heads(x, call.integer("num_heads")));
  }
  return attend(call, heads, 4, 5);
}

// [batch, length, pairs]
Value angle_table(Call& call, size_t i, const Sizes& shape) {
  const Value table = call.input(i);
  return broadcast_to(
      call.has_input(3) ? gather_axis(call, table, call.input(3), resolve_axis(0, table.rank())) : table, shape);
}

Results rotary_embedding(Call& call) {
  const Value x = in_heads(call, call.input(0), "num_heads");
  const int64_t size = x.shape()[3];
  const int64_t asked = call.integer("rotary_embedding_dim", 0);
  const int64_t rotated = asked == 0 ? size : asked;
  if (rotated < 2 || rotated > size || rotated % 2 != 0)
    reject("{} of a head's {} elements cannot be rotated", rotated, size);
  const int64_t pairs = rotated / 2;
  const Value cosines = angle_table(call, 1, {x.shape()[0], x.shape()[2], pairs});
  const Value sines = angle_table(call, 2, cosines.shape());
  const bool interleaved = call.flag("interleaved");
  const Value turned =
      ir::map(call.graph(), {x.shape()[0], x.shape()[1], x.shape()[2], rotated}, x.dtype(), [&](const Indices& at) {
        const Index pair = interleaved ? at[3] / 2 : at[3] % pairs;
        const Index side = interleaved ? at[3] % 2 : at[3] / pairs;
        const Index other = interleaved ? pair * 2 + 1 - side : pair + pairs - side * pairs;
        const Expr cross = x.at({at[0], at[1], at[2], other}) * sines.at({at[0], at[2], pair});
        return x.at(at) * cosines.at({at[0], at[2], pair}) + select(in_range(side, 1), -cross, cross);
      });
  const Value y = ir::concat({turned, slice(x, 3, rotated, size - rotated)}, 3);
  return call.input(0).rank() == 3 ? join_heads(y) : y;
}

}  // namespace

Operators attention_operators() {
  return {{"Attention", attention},
          {"LinearAttention", linear_attention},
          {"RotaryEmbedding", rotary_embedding},
          {"Attention", packed_attention, kMicrosoft},
          {"MultiHeadAttention", multi_head_attention, kMicrosoft},
          {"QAttention", quantised_attention, kMicrosoft}};
}

}  // namespace camber::onnx
