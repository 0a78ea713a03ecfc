#include "compiler/schedule/micro_kernel.h"

#include <algorithm>

#include "compiler/ir/contractions.h"
#include "compiler/ir/rewrite.h"
#include "compiler/schedule/footprint.h"

namespace camber::codegen {

using namespace ir;

Operations operation_of(const Node& node) {
  if (is_grouped(node)) return is_depthwise(node) ? kDepthwiseConvolution : kGroupedConvolution;
  if (is_contraction(node)) return node.is<MatMul>() ? kMatMul : kDenseConvolution;
  if (computes_as_map(node)) return kMap;
  if (node.is<Filter>()) return kFilter;
  if (node.is<Reduce>()) return kReduce;
  if (node.is<Scan>()) return kScan;
  if (node.is<Sort>()) return kSort;
  return node.is<Scatter>() ? kScatter : kSuppress;
}

Site::Site(const Schedule& whole, const ScheduledLaunch& in_launch, const FusionGroup& in_group,
           const ScheduledNode& own)
    : schedule(whole),
      launch(in_launch),
      group(in_group),
      scheduled(own),
      graph(*whole.graph),
      node(graph[own.id]),
      target(whole.target),
      tiling(own.tiling) {}

const LoopForm& Site::form() const {
  if (form_) return *form_;
  LoopForm& form = form_.emplace(squeezed(loop_form_of(node)));
  if (group.bands == 0) return form;
  form = band_of(form, group.bands).value();
  const auto localise = [&](const Expr& read) {
    const auto source = std::ranges::find(group.nodes, read->source, &ScheduledNode::id);
    if (source == group.nodes.end() || !source->local) return read;
    return load(read->source, read->dtype, within_band(read->index, graph[read->source], group.bands));
  };
  for (Expr& factor : form.factors) factor = replace_reads(factor, localise);
  for (Expr& result : form.results) result = replace_reads(result, localise);
  if (scheduled.local) form.offset = within_band(form.offset, node, group.bands);
  return form;
}

}  // namespace camber::codegen
