#include "tools/verify/onnx/trial_shapes.h"

namespace camber {
namespace {

// Either takes the interpreter some seconds.
constexpr double kMostFlops = 5e9;
constexpr double kMostElements = 1 << 22;

// It takes the work to grow as the inputs with free sizes do.
bool is_affordable(const Interface& interface, const Variant& variant, const InputShapes& shapes) {
  double elements = 0;
  double most_elements = 0;
  for (size_t index = 0; index < shapes.size(); ++index) {
    if (interface.inputs[index].sizes.empty()) continue;
    elements += static_cast<double>(element_count(shapes[index]));
    most_elements += static_cast<double>(element_count(interface.inputs[index].shape));
  }
  double most_flops = 0;
  for (const Launch& launch : variant.launches) most_flops += static_cast<double>(launch.flops);
  return elements <= kMostElements && most_flops * elements <= kMostFlops * most_elements;
}

}  // namespace

TrialShapes trial_shapes(const Interface& interface, const Variant& variant) {
  const std::vector<SizeBounds> bounds = free_bounds(interface);
  std::vector<int64_t> least;
  std::vector<int64_t> most;
  std::vector<int64_t> odd = modest_sizes(interface);  // leaves tiles partly filled, and no two sizes alike
  for (size_t free = 0; free < bounds.size(); ++free) {
    least.push_back(bounds[free].least);
    most.push_back(bounds[free].most);
    odd[free] = std::min(((odd[free] + 1) | 1) + 2 * static_cast<int64_t>(free), most.back());
  }
  TrialShapes trials = {{modest_shapes(interface)}};
  const auto add = [&](const std::vector<int64_t>& wanted, bool at_any_cost) {
    const std::optional<InputShapes> shapes = shapes_near(interface, wanted);
    if (!shapes || std::ranges::count(trials.tried, *shapes) + std::ranges::count(trials.too_costly, *shapes) > 0)
      return;
    (at_any_cost || is_affordable(interface, variant, *shapes) ? trials.tried : trials.too_costly).push_back(*shapes);
  };
  add(least, true);
  add(odd, false);
  for (size_t free = 0; free < bounds.size(); ++free) {
    std::vector<int64_t> lopsided = least;
    for (size_t other = 0; other < bounds.size(); ++other)
      lopsided[other] = std::min(std::max<int64_t>(least[other], 1), most[other]);
    lopsided[free] = most[free];
    add(lopsided, false);
  }
  add(most, false);
  return trials;
}

}  // namespace camber
