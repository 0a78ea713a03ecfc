#include "openpilot/step/parser.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

namespace camber::openpilot {
namespace {

constexpr size_t kMaxHypotheses = 5;

// The cap keeps the result within float16, which openpilot once parsed in.
float capped_exp(float x) { return std::exp(std::min(x, 11.0F)); }
float sigmoid(float x) { return 1 / (1 + capped_exp(-x)); }

void softmax(std::span<const float> logits, std::span<float> probabilities) {
  const float largest = std::ranges::max(logits);
  std::ranges::transform(logits, probabilities.begin(), [&](float logit) { return std::exp(logit - largest); });
  const float total = std::accumulate(probabilities.begin(), probabilities.end(), 0.0F);
  for (float& probability : probabilities) probability /= total;
}

// Decodes `count` means and deviations into block number `block` of `out`.
void decode_gaussian(std::span<const float> encoded, size_t count, const auto& out, size_t block = 0) {
  std::ranges::copy(encoded.first(count), &out.means[block * count]);
  std::ranges::transform(encoded.subspan(count, count), &out.deviations[block * count], capped_exp);
}

Shape prefixed(Shape leading, const Shape& shape) {
  leading.insert(leading.end(), shape.begin(), shape.end());
  return leading;
}

}  // namespace

Parser::Parser(const std::vector<OutputSlice>& heads, Pipeline pipeline, Result& result) {
  const std::string deviations = pipeline == Pipeline::Driving ? "_stds" : "_std";
  for (const OutputSlice& slice : heads) {
    const HeadFormat format = format_of(slice, pipeline);
    Head head = {static_cast<size_t>(slice.start), static_cast<size_t>(format.length()), format};
    const Shape shape = prefixed(format.selections > 1 ? Shape{1, format.selections} : Shape{1}, format.shape);
    head.decoded.means = result.add(slice.name, shape);
    if (format.has_deviations()) head.decoded.deviations = result.add(slice.name + deviations, shape);
    if (format.encoding == Encoding::Mixture) {
      ensure(std::cmp_less_equal(format.hypotheses, kMaxHypotheses), "a mixture's hypotheses fit the parser");
      const Shape all = prefixed({1, format.hypotheses}, format.shape);
      head.weights = result.add(slice.name + "_weights", {1, format.hypotheses, format.selections});
      head.hypotheses = {result.add(slice.name + "_hypotheses", all), result.add(slice.name + "_stds_hypotheses", all)};
    }
    if (pipeline == Pipeline::Driving && slice.name == "plan") plan_ = head.decoded.means;
    if (slice.name == "planplus") plan_correction_ = head.decoded.means;
    heads_.push_back(std::move(head));
  }
}

void Parser::parse(std::span<const float> raw) const {
  for (const Head& head : heads_) {
    const std::span<const float> encoded = raw.subspan(head.start, head.length);
    const std::span<float> values = head.decoded.means;
    switch (head.format.encoding) {
      case Encoding::Plain: std::ranges::copy(encoded, values.begin()); break;
      case Encoding::Sigmoid: std::ranges::transform(encoded, values.begin(), sigmoid); break;
      case Encoding::Softmax:
        for (size_t row = 0, width = head.format.shape.back(); row < head.length; row += width) {
          softmax(encoded.subspan(row, width), values.subspan(row, width));
        }
        break;
      case Encoding::Gaussian: decode_gaussian(encoded, values.size(), head.decoded); break;
      case Encoding::Mixture: parse_mixture(head, encoded); break;
    }
  }
  for (size_t i = 0; i < std::min(plan_.size(), plan_correction_.size()); ++i) plan_[i] += plan_correction_[i];
}

void Parser::parse_mixture(const Head& head, std::span<const float> encoded) {
  const size_t hypotheses = head.format.hypotheses;
  const size_t selections = head.format.selections;
  const size_t count = head.hypotheses.means.size() / hypotheses;
  const auto block = [&](size_t hypothesis) { return encoded.subspan(hypothesis * (2 * count + selections)); };

  std::array<size_t, kMaxHypotheses> order = {};
  std::iota(order.begin(), order.end(), 0);
  for (size_t selection = 0; selection < selections; ++selection) {
    std::array<float, kMaxHypotheses> storage = {};
    const std::span<float> weights = std::span(storage).first(hypotheses);
    for (size_t h = 0; h < hypotheses; ++h) weights[h] = block(h)[2 * count + selection];
    softmax(weights, weights);
    decode_gaussian(block(std::ranges::max_element(weights) - weights.begin()), count, head.decoded, selection);

    // openpilot lists the hypotheses heaviest first when there is one selection to rank them by.
    if (selections == 1) {
      // gcc 12 takes a plain sort of so short an array to run past its end.
      const std::span<size_t> ranked = std::span(order).first(hypotheses);
      std::ranges::partial_sort(ranked, ranked.end(), {}, [&](size_t h) { return std::pair(-weights[h], h); });
    }
    for (size_t h = 0; h < hypotheses; ++h) head.weights[h * selections + selection] = weights[order[h]];
  }
  for (size_t h = 0; h < hypotheses; ++h) decode_gaussian(block(order[h]), count, head.hypotheses, h);
}

}  // namespace camber::openpilot
