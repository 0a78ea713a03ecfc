#include "compiler/schedule/footprint.h"

#include <algorithm>

#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;

std::vector<Expr> loads_in(const LoopForm& form) {
  std::vector<Expr> loads;
  for (const std::vector<Expr>* exprs : {&form.factors, &form.results}) {
    for (const Expr& expr : *exprs) std::ranges::copy(loads_of(expr), std::back_inserter(loads));
  }
  return loads;
}

// Covers offsets [first, end) of `size` elements, which have the axes after those of `box`, with as few boxes as do.
template <class Visit>
void for_each_box(const Shape& shape, int64_t size, int64_t first, int64_t end, std::vector<Interval>& box,
                  const Visit& visit) {
  if (end - first == size) return visit();
  const int64_t stride = size / shape[box.size()];
  for (box.emplace_back(); first < end;) {
    const int64_t place = first / stride;
    const int64_t whole = first % stride == 0 ? (end - first) / stride : 0;
    const int64_t start = place * stride;
    box.back() = {place, place + std::max<int64_t>(whole - 1, 0)};
    for_each_box(shape, stride, first - start, std::min(end - start, stride), box, visit);
    first = (box.back().max + 1) * stride;
  }
  box.pop_back();
}

}  // namespace

Footprint::Footprint(const Node& consumer) : form_(squeezed(loop_form_of(consumer))), loads_(loads_in(form_)) {}

std::optional<Interval> Footprint::in(NodeId producer, int64_t first, int64_t end) const {
  const int64_t values = std::ssize(form_.results);
  std::optional<Interval> hull;
  std::vector<Interval> box;
  for (const Expr& read : loads_) {
    if (read->source != producer) continue;
    for_each_box(form_.shape, element_count(form_.shape), first / values, divide_up(end, values), box, [&] {
      const Interval range = range_within(read->index, box);
      hull = hull ? Interval{std::min(hull->min, range.min), std::max(hull->max, range.max)} : range;
    });
  }
  return hull;
}

bool Footprint::keeps_to_bands(int64_t bands, const Graph& graph, const std::vector<NodeId>& producers) const {
  const std::optional<LoopForm> band = band_of(form_, bands);
  return band && std::ranges::all_of(loads_in(*band), [&](const Expr& read) {
           if (std::ranges::count(producers, read->source) == 0) return true;
           const Node& producer = graph[read->source];
           return within_band(read->index, producer, bands).range().within(element_count(producer.shape) / bands);
         });
}

Index within_band(const Index& offset, const Node& producer, int64_t bands) {
  return offset - Index::axis(kBlockAxis, bands) * (element_count(producer.shape) / bands);
}

}  // namespace camber::codegen
