#include "artifact/step_sizes.h"

#include <cstring>

namespace camber {
namespace {

using Kind = SizeOperation::Kind;

std::string text_of(ShapeView shape) { return to_string(Shape(shape.begin(), shape.end())); }

// Moves each size in turn to the nearest value that fails fewer demands, and says whether none is left.
bool descend(StepSizes& sizes, const std::vector<SizeBounds>& bounds, std::vector<int64_t>& values) {
  constexpr int64_t kFurthest = 512;
  size_t failures = sizes.try_free_sizes(values);
  for (size_t before = SIZE_MAX; failures > 0 && failures < before;) {
    before = failures;
    for (size_t free = 0; free < values.size(); ++free) {
      std::vector<int64_t> trial = values;
      const int64_t start = values[free];
      for (int64_t turn = 1; turn <= 2 * kFurthest && failures > 0; ++turn) {
        const int64_t move = turn % 2 == 1 ? (turn + 1) / 2 : -turn / 2;
        if (move < bounds[free].least - start || move > bounds[free].most - start) continue;
        trial[free] = start + move;
        if (const size_t found = sizes.try_free_sizes(trial); found < failures) {
          failures = found;
          values = trial;
        }
      }
    }
  }
  return failures == 0;
}

}  // namespace

StepSizes::StepSizes(const Interface& interface)
    : interface_(&interface),
      values_(interface.sizes.size()),
      free_sizes_(free_bounds(interface).size()),
      givers_(interface.sizes.size()) {}

void StepSizes::choose(std::span<const ShapeView> input_shapes) { choose_from(input_shapes); }
void StepSizes::choose(const std::vector<Shape>& input_shapes) { choose_from(input_shapes); }

template <class Shapes>
void StepSizes::choose_from(const Shapes& input_shapes) {
  const std::vector<TensorSpec>& inputs = interface_->inputs;
  if (input_shapes.empty() && values_.empty()) return;
  if (!input_shapes.empty() && input_shapes.size() != inputs.size()) {
    reject("the model has {} inputs, but {} shapes were given", inputs.size(), input_shapes.size());
  }
  std::ranges::fill(givers_, Giver());
  for (size_t index = 0; index < inputs.size(); ++index) {
    take_shape(inputs[index], input_shapes.empty() ? ShapeView(inputs[index].shape) : ShapeView(input_shapes[index]));
  }
  evaluate();
  require_demands_met();
}

void StepSizes::take_shape(const TensorSpec& input, ShapeView shape) {
  const auto refuse = [&] {
    reject("the input {} must have the shape {}, not {}", in_quotes(input.name), shape_text(*interface_, input),
           text_of(shape));
  };
  if (shape.size() != input.shape.size()) refuse();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t least = input.sizes.empty() ? input.shape[axis] : interface_->sizes[input.sizes[axis]].a;
    if (shape[axis] < least || shape[axis] > input.shape[axis]) refuse();
  }
  for (size_t axis = 0; axis < input.sizes.size(); ++axis) {
    const uint32_t size = input.sizes[axis];
    Giver& first = givers_[size];
    if (first.input == nullptr) {
      first = {&input, shape, axis};
      values_[size] = shape[axis];
    } else if (values_[size] != shape[axis]) {
      reject("axis {} of the input {}, which is {}, must have the size of axis {} of {}, which is {}", axis,
             in_quotes(input.name), text_of(shape), first.axis, in_quotes(first.input->name), text_of(first.shape));
    }
  }
}

size_t StepSizes::try_free_sizes(std::span<const int64_t> free_sizes) {
  auto next = free_sizes.begin();
  for (size_t index = 0; index < values_.size(); ++index) {
    if (interface_->sizes[index].kind == Kind::Free) values_[index] = *next++;
  }
  evaluate();
  const auto is_violated = [&](const SizeCheck& check) { return values_[check.violation] != 0; };
  const auto is_out_of_bounds = [&](const TensorSpec& output) { return !is_in_bounds(output); };
  return std::ranges::count_if(interface_->size_checks, is_violated) +
         std::ranges::count_if(interface_->outputs, is_out_of_bounds);
}

void StepSizes::evaluate() {
  auto free = free_sizes_.begin();
  for (size_t index = 0; index < values_.size(); ++index) {
    const auto [kind, a, b] = interface_->sizes[index];
    switch (kind) {
      case Kind::Constant: values_[index] = a; break;
      case Kind::Free: *free++ = values_[index]; break;
      case Kind::Reported: values_[index] = b; break;
      default: values_[index] = apply(kind, values_[a], values_[b]);
    }
  }
}

bool StepSizes::is_in_bounds(const TensorSpec& output) const {
  const auto fits = [&](uint32_t size, int64_t bound) { return 0 <= values_[size] && values_[size] <= bound; };
  return output.sizes.empty() || std::ranges::equal(output.sizes, output.shape, fits);
}

void StepSizes::require_demands_met() const {
  const auto refuse = [&](const std::string& cause) {
    std::vector<std::string> given;
    for (const TensorSpec& input : interface_->inputs) {
      if (input.sizes.empty()) continue;
      given.push_back(formatted("{} of the shape {}", in_quotes(input.name), to_string(shape(input))));
    }
    reject("the model cannot take {}: {}", joined(given, " with "), cause);
  };
  for (const auto& [violation, demand, shown] : interface_->size_checks) {
    if (values_[violation] == 0) continue;
    const std::string second = shown[1] == shown[0] ? "" : formatted(" and {}", values_[shown[1]]);
    refuse(formatted("{}, not {}{}", printable(demand), values_[shown[0]], second));
  }
  for (const TensorSpec& output : interface_->outputs) {
    if (is_in_bounds(output)) continue;
    refuse(formatted("the output {} would have the shape {}", in_quotes(output.name), to_string(shape(output))));
  }
}

void StepSizes::take_report(std::span<const std::byte> report) {
  for (size_t index = 0; index < values_.size(); ++index) {
    const auto [kind, least, most] = interface_->sizes[index];
    if (kind != Kind::Reported) continue;
    int64_t value = 0;
    std::memcpy(&value, report.data(), sizeof value);
    report = report.subspan(sizeof value);
    values_[index] = std::clamp(value, least, most);
  }
}

int64_t StepSizes::size_along(const TensorSpec& spec, size_t axis) const {
  return spec.sizes.empty() ? spec.shape[axis] : values_[spec.sizes[axis]];
}

size_t StepSizes::bytes(const TensorSpec& spec) const {
  size_t bytes = size_of(spec.dtype);
  for (size_t axis = 0; axis < spec.shape.size(); ++axis) bytes *= size_along(spec, axis);
  return bytes;
}

Shape StepSizes::shape(const TensorSpec& spec) const {
  Shape shape(spec.shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = size_along(spec, axis);
  return shape;
}

std::vector<Shape> StepSizes::input_shapes() const {
  std::vector<Shape> shapes;
  for (const TensorSpec& input : interface_->inputs) shapes.push_back(shape(input));
  return shapes;
}

std::vector<SizeBounds> free_bounds(const Interface& interface) {
  std::vector<SizeBounds> bounds;
  for (const auto& [kind, least, most] : interface.sizes) {
    if (kind == Kind::Free) bounds.push_back({least, most});
  }
  return bounds;
}

// Models mostly want multiples of a power of two. Where one demand ties several sizes, they must get there together.
std::optional<std::vector<int64_t>> accepted_sizes_near(const Interface& interface,
                                                        const std::vector<int64_t>& wanted) {
  const std::vector<SizeBounds> bounds = free_bounds(interface);
  StepSizes sizes(interface);
  for (const int64_t multiple : {1, 32, 256}) {
    std::vector<int64_t> values = wanted;
    for (size_t free = 0; free < values.size(); ++free) {
      const int64_t rounded = std::max(wanted[free] / multiple * multiple, wanted[free] > 0 ? multiple : 0);
      values[free] = std::clamp(rounded, bounds[free].least, bounds[free].most);
    }
    if (descend(sizes, bounds, values)) return values;
  }
  return std::nullopt;
}

}  // namespace camber
