#include "compiler/backends/cpu/integer_weights.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "compiler/backends/cpu/integer_operands.h"
#include "compiler/backends/cpu/winograd_weights.h"
#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/quantised.h"
#include "compiler/schedule/packing.h"

namespace camber::codegen::cpu {
namespace {

using namespace ir;
using Form = Products::Form;

constexpr int64_t kAvx2Lanes = 8;
constexpr int64_t kWordBytes = 4;

// Of the steps, the share that may be taken again for their excess before pairs of int16 are quicker.
constexpr double kMostExcess = 0.4;

// [panel, step, 16, terms in a word], where the steps run through each tap's channels. Padding is zero.
struct Words {
  int64_t panels = 0;
  int64_t steps = 0;
  int64_t terms = 0;
  std::vector<int16_t> weights;

  int64_t panel_size() const { return steps * kPanelWidth * terms; }
  bool fit_bytes() const {
    return std::ranges::all_of(weights, [](int16_t weight) { return weight == static_cast<int8_t>(weight); });
  }
};

Words words_of(const Products& products, const Graph& graph, const Node& node) {
  const Tensor panels = panels_of(graph, node);
  const int64_t channels = panels.shape().end()[-2];
  const int64_t taps = sizes_of(node).depth / channels;
  const int64_t tap_steps = products.words(channels);
  const int64_t all_taps = panels.size() / (channels * kPanelWidth);
  Words words{all_taps / taps, taps * tap_steps, products.terms_in_word()};
  words.weights.resize(words.panels * words.panel_size());
  const bool is_half = panels.dtype() == DType::F16;
  for (int64_t tap = 0, offset = 0; tap < all_taps; ++tap) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      const int64_t first =
          (tap * tap_steps + channel / words.terms) * kPanelWidth * words.terms + channel % words.terms;
      for (int64_t lane = 0; lane < kPanelWidth; ++lane, ++offset) {
        words.weights[first + lane * words.terms] = static_cast<int16_t>(
            is_half ? static_cast<float>(panels.stored_at<Half>(offset)) : panels.stored_at<float>(offset));
      }
    }
  }
  return words;
}

// 255 times 128 is the most that int16 holds.
bool could_saturate(const int16_t* pair) { return std::abs(pair[0] + pair[1]) > 128; }

bool has_excess(const int16_t* vector) {
  bool found = false;
  for (int64_t i = 0; i < kAvx2Lanes * kWordBytes; i += 2) found |= could_saturate(vector + i);
  return found;
}

double share_with_excess(const Words& words) {
  double count = 0;
  for (int64_t first = 0; first < std::ssize(words.weights); first += kAvx2Lanes * kWordBytes)
    count += has_excess(&words.weights[first]) ? 1 : 0;
  return count * kAvx2Lanes * kWordBytes / static_cast<double>(words.weights.size());
}

void put_word(std::vector<int8_t>& bytes, int64_t offset, int64_t value) {
  const auto word = static_cast<int32_t>(value);
  std::memcpy(&bytes[offset], &word, sizeof word);
}

// As kernels::add_excess() reads them. The second weight of each pair that could saturate moves to a list.
std::vector<int8_t> with_excess_apart(const Words& words) {
  constexpr int64_t kRowBytes = kPanelWidth * kWordBytes;
  constexpr int64_t kVectorBytes = kAvx2Lanes * kWordBytes;
  const int64_t pitch = words.panel_size() + kRowBytes;
  std::vector<int8_t> bytes(words.panels * pitch);
  for (int64_t panel = 0; panel < words.panels; ++panel) {
    const int16_t* const weights = &words.weights[panel * words.panel_size()];
    std::copy_n(weights, words.panel_size(), bytes.begin() + panel * pitch);
    for (int64_t half = 0; half < kRowBytes; half += kVectorBytes) {
      const int64_t trailer = panel * pitch + words.panel_size() + half;
      put_word(bytes, trailer, (std::ssize(bytes) - trailer) / kWordBytes);
      int64_t entries = 0;
      for (int64_t step = 0, first = half; step < words.steps; ++step, first += kRowBytes) {
        if (!has_excess(weights + first)) continue;
        const int64_t entry = std::ssize(bytes);
        bytes.resize(entry + kVectorBytes + kWordBytes);
        for (int64_t i = 0; i < kVectorBytes; i += 2) {
          if (could_saturate(weights + first + i))
            std::swap(bytes[entry + i + 1], bytes[panel * pitch + first + i + 1]);
        }
        put_word(bytes, entry + kVectorBytes, step);
        ++entries;
      }
      put_word(bytes, trailer + kWordBytes, entries);
    }
  }
  return bytes;
}

// As kernels/i8mm.h reads them.
std::vector<int8_t> in_blocks(const Words& words) {
  std::vector<int8_t> bytes(words.weights.size());
  for (int64_t word = 0; word < std::ssize(bytes) / kWordBytes; ++word) {
    const int64_t step = word / kPanelWidth;
    const int64_t column = word % kPanelWidth;
    const int64_t place = (step - step % 2 + column % 4 / 2) * kPanelWidth + column / 4 * 4 + column % 2 * 2 + step % 2;
    std::copy_n(&words.weights[word * kWordBytes], kWordBytes, &bytes[place * kWordBytes]);
  }
  return bytes;
}

template <class Part>
Tensor as_tensor(DType type, std::vector<Part> parts) {
  const Shape shape = {static_cast<int64_t>(parts.size() * sizeof(Part) / size_of(type))};
  return {type, shape, SharedBytes::adopt(std::move(parts))};
}

Tensor stored_form(const Products& products, Words words) {
  if (products.form == Form::Saturating) return as_tensor(DType::I32, with_excess_apart(words));
  if (products.form == Form::Blocks) return as_tensor(DType::I32, in_blocks(words));
  if (!words.fit_bytes()) return as_tensor(DType::I32, std::move(words.weights));
  return as_tensor(is_byte(products.activations) ? DType::I32 : DType::I16,
                   std::vector<int8_t>(words.weights.begin(), words.weights.end()));
}

// Of term(weight) down each column of each panel.
template <class Term>
std::vector<int64_t> sums_by_lane(const Words& words, const Term& term) {
  std::vector<int64_t> sums(words.panels * kPanelWidth);
  auto weight = words.weights.begin();
  for (int64_t row = 0; row < words.panels * words.steps; ++row) {
    for (int64_t& sum : std::span(sums).subspan(row / words.steps * kPanelWidth, kPanelWidth)) {
      for (int64_t place = 0; place < words.terms; ++place) sum += term(*weight++);
    }
  }
  return sums;
}

// The sum of each column of the weights, times `factor`.
Tensor column_sums(const Words& words, const Node& node, int64_t factor) {
  const int64_t columns = node.shape.back();
  const int64_t groups = node.is<Convolution>() ? node.as<Convolution>().groups : 1;
  const std::vector<int64_t> by_lane = sums_by_lane(words, std::identity());
  std::vector<int32_t> sums(columns);
  for (int64_t column = 0, each = columns / groups; column < columns; ++column)
    sums[column] = static_cast<int32_t>(factor * by_lane[column / each * round_up(each, kPanelWidth) + column % each]);
  return Tensor::of(DType::I32, {columns}, std::move(sums));
}

// Row j is 24 times what evaluates a filter at point j: 0, 1, -1, 2, -2. That of infinity is left for the kernel to
// scale, so that bytes stay within int16.
constexpr std::array<std::array<int, 3>, 6> kFilterTransform = {
    {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4}, {1, 2, 4}, {1, -2, 4}, {0, 0, 1}}};

Words integer_transform(const Words& filters) {
  Words words{36 * filters.panels, filters.steps / 9, filters.terms};
  const int64_t size = words.panel_size();
  words.weights.resize(words.panels * size);
  for (int64_t panel = 0; panel < words.panels; ++panel) {
    const int64_t position = panel / filters.panels;
    int16_t* const to = &words.weights[panel * size];
    for (int64_t tap = 0; tap < 9; ++tap) {
      const int factor = kFilterTransform[position / 6][tap / 3] * kFilterTransform[position % 6][tap % 3];
      const int16_t* const from = &filters.weights[(panel % filters.panels * 9 + tap) * size];
      for (int64_t i = 0; i < size; ++i) to[i] = static_cast<int16_t>(to[i] + factor * from[i]);
    }
  }
  return words;
}

}  // namespace

bool suits_integers(const Products& products, const Graph& graph, const Node& node) {
  const auto& [domain, weights] = node.operands[1];
  if ((node.is<MatMul>() && node.shape.size() != 2) || !domain.is_constant() || !loads_only_constants(graph, weights))
    return false;
  if (!is_byte(products.activations)) return true;
  if (!as_shifted_bytes(node.operands[0].value) || (products.form == Form::Matrices && has_run_time_sizes(node)))
    return false;
  const Words words = words_of(products, graph, node);
  return words.fit_bytes() && (products.form != Form::Saturating || share_with_excess(words) <= kMostExcess);
}

void pack_integers(const Products& products, Packer& packer, Node& node) {
  Words words = words_of(products, packer.graph(), node);
  Expr sums = accumulator(DType::I32);
  const Expr zero = activations_as(products.activations, node.operands[0].value).zero;
  if (zero != literal(zero->dtype, 0)) {
    const bool is_known = zero->op == Op::Literal;
    const NodeId stored = packer.add(column_sums(words, node, is_known ? std::get<int64_t>(zero->literal) : 1));
    const Expr column = load(stored, DType::I32, axes_of(node.shape).back());
    sums = sums - (is_known ? column : column * cast(zero, DType::I32));
  }
  take_integer_sums(node, sums);
  packer.replace_weights(node, stored_form(products, std::move(words)));
}

bool suits_integer_winograd(const Graph& graph, const Node& convolution) {
  constexpr double kLargestResult = (1 << 25) - 1;
  if (!suits_winograd(graph, convolution)) return false;
  const Words words = words_of(kPairProducts, graph, convolution);
  const int64_t gain = std::ranges::max(sums_by_lane(words, [](int16_t weight) { return std::abs(weight); }));
  return words.fit_bytes() && static_cast<double>(gain) * kLargestFactor <= kLargestResult;
}

void pack_for_integer_winograd(Packer& packer, Node& convolution) {
  Words words = integer_transform(words_of(kPairProducts, packer.graph(), convolution));
  take_integer_sums(convolution, accumulator(DType::I32));
  packer.replace_weights(convolution, as_tensor(DType::I32, std::move(words.weights)));
}

}  // namespace camber::codegen::cpu
