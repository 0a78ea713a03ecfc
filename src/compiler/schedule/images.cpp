#include "compiler/schedule/images.h"

#include <algorithm>

#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/reductions.h"
#include "compiler/ir/rewrite.h"
#include "compiler/schedule/loop_form.h"

namespace camber::codegen {
namespace {

using namespace ir;

constexpr int64_t kMaxSide = 8192;  // what OpenCL 1.2 promises

bool can_be_image(const Node& node) {
  if (node.dtype != DType::F32 && node.dtype != DType::F16) return false;
  if (belongs_to_loop(node) || has_run_time_sizes(node)) return false;
  return node.is<Constant>() ||
         (has_loop_form(node) && !has_two_values(node) && squeezed(loop_form_of(node)).shape.back() % kTexelLanes == 0);
}

std::optional<Image> image_with_rows_of(int64_t length, const Node& node) {
  const int64_t size = element_count(node.shape);
  if (length % kTexelLanes != 0 || size % length != 0 || std::max(length / kTexelLanes, size / length) > kMaxSide) {
    return std::nullopt;
  }
  return Image{static_cast<uint32_t>(length / kTexelLanes), static_cast<uint32_t>(size / length), storage_type(node)};
}

// A row is some of the trailing axes.
std::optional<Image> squarest_image(const Node& node) {
  const auto longer_side = [](const Image& image) { return std::max(image.width, image.height); };
  std::optional<Image> best;
  int64_t length = 1;
  for (size_t axis = node.shape.size(); axis-- > 0;) {
    const std::optional<Image> image = image_with_rows_of(length *= node.shape[axis], node);
    if (image && (!best || longer_side(*image) < longer_side(*best))) best = image;
  }
  return best;
}

}  // namespace

Images choose_images(const Graph& graph) {
  Images images;
  // Convolutions first: with a row of pixels in each row, their padding is the image's border.
  for (const Node& node : graph.nodes) {
    if (!node.is<Convolution>() || has_few_rows(node)) continue;
    const auto& [domain, value] = node.operands[0];
    if (!reads_in_order(graph, value, domain) || !can_be_image(graph[value->source])) continue;
    if (const auto image = image_with_rows_of(domain[2] * domain[3], graph[value->source])) {
      images.emplace(value->source, *image);
    }
  }
  for (const Node& node : graph.nodes) {
    if (!is_contraction(node)) continue;
    // A vector is better in a buffer, where each of its elements can have a thread of its own to compute it.
    for (const Operand& operand : std::span(node.operands).subspan(has_few_rows(node) ? 1 : 0)) {
      for (const Expr& read : loads_of(operand.value)) {
        if (images.contains(read->source) || !can_be_image(graph[read->source])) continue;
        if (const auto image = squarest_image(graph[read->source])) images.emplace(read->source, *image);
      }
    }
  }
  for (const Node& node : graph.nodes) {
    if (!has_run_time_sizes(node)) continue;
    for (const NodeId source : sources_of(graph, node)) images.erase(source);
  }
  for (const Port& port : graph.outputs) images.erase(port.node);
  return images;
}

}  // namespace camber::codegen
