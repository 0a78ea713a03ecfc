#include "tools/shapes.h"

#include <charconv>
#include <cmath>

namespace camber {
namespace {

// Narrows each free size that a given shape decides to that one value.
void pin(Interface& interface, const TensorSpec& input, const Shape& shape) {
  const auto is_within = [&](const Shape& lower, const Shape& upper) {
    return std::ranges::equal(lower, upper, std::less_equal());
  };
  if (!is_within(least_shape(interface, input), shape) || !is_within(shape, input.shape)) {
    reject("the input {} must have the shape {}, not {}", in_quotes(input.name), shape_text(interface, input),
           to_string(shape));
  }
  for (size_t axis = 0; axis < input.sizes.size(); ++axis) {
    SizeOperation& size = interface.sizes[input.sizes[axis]];
    if (size.kind == SizeOperation::Kind::Free) size.a = size.b = shape[axis];
  }
}

InputShapes shapes_at(const Interface& interface, const std::vector<int64_t>& free_sizes) {
  StepSizes sizes(interface);
  sizes.try_free_sizes(free_sizes);
  return sizes.input_shapes();
}

}  // namespace

ShapeBounds parse_shape(const std::string& text) {
  const auto size_in = [&](std::string_view digits) {
    int64_t size = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), size);
    if (error != std::errc() || end != digits.data() + digits.size() || size < 0) {
      reject("--shape takes sizes such as 1x3x224x224 or 1..8x3x224x224, not {}", in_quotes(text));
    }
    return size;
  };
  ShapeBounds bounds;
  for (size_t start = 0; start <= text.size();) {
    const std::string_view axis = std::string_view(text).substr(start, text.find('x', start) - start);
    const size_t dots = axis.find("..");
    bounds.least.push_back(size_in(axis.substr(0, dots)));
    bounds.most.push_back(size_in(dots == std::string_view::npos ? axis : axis.substr(dots + 2)));
    if (bounds.least.back() > bounds.most.back()) {
      reject("--shape takes the lower bound first, but {} has {}", in_quotes(text), axis);
    }
    start += axis.size() + 1;
  }
  return bounds;
}

std::vector<int64_t> modest_sizes(const Interface& interface) {
  std::vector<int64_t> sizes;
  for (const auto& [least, most] : free_bounds(interface)) {
    const double mean = std::sqrt(static_cast<double>(std::max<int64_t>(least, 1)) * static_cast<double>(most));
    sizes.push_back(std::clamp(static_cast<int64_t>(mean), least, most));
  }
  return sizes;
}

std::optional<InputShapes> shapes_near(const Interface& interface, const std::vector<int64_t>& free_sizes) {
  const auto accepted = accepted_sizes_near(interface, free_sizes);
  return accepted ? std::optional(shapes_at(interface, *accepted)) : std::nullopt;
}

InputShapes modest_shapes(const Interface& interface, const Properties& given) {
  Interface pinned = interface;
  for (const auto& [name, text] : given) {
    const auto input = std::ranges::find(interface.inputs, name, &TensorSpec::name);
    if (input == interface.inputs.end()) {
      reject("--shape names {}, which is not an input; the inputs are {}", in_quotes(name),
             joined(interface.inputs, ", ", [](const TensorSpec& each) { return in_quotes(each.name); }));
    }
    const ShapeBounds shape = parse_shape(text);
    if (shape.least != shape.most) reject("--shape takes one size for each axis here, not {}", in_quotes(text));
    pin(pinned, *input, shape.most);
  }
  std::vector<int64_t> least;
  std::vector<int64_t> most;
  for (const SizeBounds& bounds : free_bounds(pinned)) {
    least.push_back(bounds.least);
    most.push_back(bounds.most);
  }
  const std::vector<int64_t> modest = modest_sizes(pinned);
  for (const std::vector<int64_t>& wanted : {modest, least, most}) {
    if (std::optional<InputShapes> shapes = shapes_near(pinned, wanted)) return *std::move(shapes);
  }
  StepSizes(interface).choose(shapes_at(pinned, modest));  // names the demand that fails
  reject("found no sizes within the bounds that the model takes");
}

std::string describe(const Interface& interface, const InputShapes& shapes) {
  std::vector<std::string> words;
  for (size_t index = 0; index < shapes.size(); ++index) {
    const TensorSpec& input = interface.inputs[index];
    if (!input.sizes.empty()) words.push_back(formatted("{}={}", printable(input.name), joined(shapes[index], "x")));
  }
  return joined(words, " ");
}

ModelOptions fixed_at(const InputShapes& shapes, const Interface& interface, ModelOptions options) {
  options.least_shapes.clear();
  for (size_t index = 0; index < shapes.size(); ++index) {
    const TensorSpec& input = interface.inputs[index];
    if (!input.sizes.empty()) options.shapes[input.name] = shapes[index];
  }
  return options;
}

}  // namespace camber
