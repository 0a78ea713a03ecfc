#include "artifact/size_bounds.h"

#include <set>

namespace camber {
namespace {

using Kind = SizeOperation::Kind;

// Each kind is monotonic in either operand, so its extremes lie at the corners.
SizeBounds bounds_of(const SizeOperation& operation, const std::vector<SizeBounds>& earlier) {
  const auto [kind, a, b] = operation;
  if (kind == Kind::Constant) return {a, a};
  if (kind == Kind::Free || kind == Kind::Reported) return {a, b};
  const SizeBounds x = earlier[a];
  const SizeBounds y = earlier[b];
  const auto [least, most] = std::minmax({apply(kind, x.least, y.least), apply(kind, x.least, y.most),
                                          apply(kind, x.most, y.least), apply(kind, x.most, y.most)});
  return {least, most};
}

std::vector<SizeBounds> bounds_of(const std::vector<SizeOperation>& operations) {
  std::vector<SizeBounds> bounds;
  for (const SizeOperation& operation : operations) bounds.push_back(bounds_of(operation, bounds));
  return bounds;
}

void check_operand(const Interface& interface, int64_t operand, size_t end) {
  if (operand < 0 || std::cmp_greater_equal(operand, end)) reject("size {} is used before it is defined", operand);
  if (interface.sizes[operand].kind == Kind::Reported) reject("size {} is used before it is reported", operand);
}

void check_operations(const Interface& interface) {
  for (size_t index = 0; index < interface.sizes.size(); ++index) {
    const auto [kind, a, b] = interface.sizes[index];
    if (kind > Kind::Max) reject("size {} has the unknown operation {}", index, static_cast<int>(kind));
    if (kind == Kind::Free || kind == Kind::Reported) {
      if (a < 0 || a > b) reject("size {} has the bounds {} and {}", index, a, b);
    } else if (kind != Kind::Constant) {
      for (const int64_t operand : {a, b}) check_operand(interface, operand, index);
    }
  }
  bounds_of(interface.sizes);
  for (const SizeCheck& check : interface.size_checks) {
    for (const uint32_t operand : {check.violation, check.shown[0], check.shown[1]}) {
      check_operand(interface, operand, interface.sizes.size());
    }
  }
}

// What arithmetic gives is held against the bound at each step.
bool fits(const SizeOperation& size, int64_t bound, bool is_input) {
  switch (size.kind) {
    case Kind::Constant: return size.a == bound;
    case Kind::Free: return !is_input || size.b == bound;
    case Kind::Reported: return !is_input && size.b <= bound;
    default: return !is_input;
  }
}

void check_axes(const Interface& interface, const TensorSpec& spec, bool is_input) {
  const auto is_sound = [&](uint32_t size, int64_t bound) {
    return size < interface.sizes.size() && fits(interface.sizes[size], bound, is_input);
  };
  if (!spec.sizes.empty() && !std::ranges::equal(spec.sizes, spec.shape, is_sound)) {
    reject("the sizes of {} do not fit its shape", in_quotes(spec.name));
  }
}

}  // namespace

int64_t apply(Kind kind, int64_t a, int64_t b) {
  switch (kind) {
    case Kind::Add: return checked_add(a, b);
    case Kind::Multiply: return checked_multiply(a, b);
    case Kind::Divide: return b < 1 ? a : a / b - (a % b < 0 ? 1 : 0);
    case Kind::Min: return std::min(a, b);
    case Kind::Max: return std::max(a, b);
    default: fail(ErrorKind::Internal, "the size operation {} takes no operands", static_cast<int>(kind));
  }
}

void check_sizes(const Interface& interface) {
  check_operations(interface);
  std::set<size_t> chosen;
  for (const TensorSpec& input : interface.inputs) {
    check_axes(interface, input, true);
    chosen.insert(input.sizes.begin(), input.sizes.end());
  }
  for (size_t index = 0; index < interface.sizes.size(); ++index) {
    if (interface.sizes[index].kind == Kind::Free && !chosen.contains(index)) reject("no input gives size {}", index);
  }
  for (const TensorSpec& output : interface.outputs) check_axes(interface, output, false);
  for (const TensorSpec& state : interface.states) {
    if (!state.sizes.empty()) reject("the state {} has no fixed shape", in_quotes(state.name));
  }
}

bool is_reported(const Interface& interface, const TensorSpec& spec, size_t axis) {
  return !spec.sizes.empty() && interface.sizes[spec.sizes[axis]].kind == Kind::Reported;
}

std::optional<size_t> bounded_axis(const Interface& interface, const TensorSpec& spec) {
  for (size_t axis = 0; axis < spec.sizes.size(); ++axis) {
    if (is_reported(interface, spec, axis)) return axis;
  }
  return std::nullopt;
}

Shape least_shape(const Interface& interface, const TensorSpec& spec) {
  Shape shape = spec.shape;
  if (spec.sizes.empty()) return shape;
  const std::vector<SizeBounds> bounds = bounds_of(interface.sizes);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = std::clamp<int64_t>(bounds[spec.sizes[axis]].least, 0, shape[axis]);
  }
  return shape;
}

std::string to_string(const SizeBounds& bounds) {
  return bounds.least == bounds.most ? std::to_string(bounds.most) : formatted("{}..{}", bounds.least, bounds.most);
}

std::string shape_text(const Interface& interface, const TensorSpec& spec) {
  std::vector<std::string> sizes;
  for (const int64_t least : least_shape(interface, spec)) {
    sizes.push_back(to_string(SizeBounds{least, spec.shape[sizes.size()]}));
  }
  return "[" + joined(sizes, ",") + "]";
}

void report_axis(Interface& interface, size_t output, size_t axis) {
  TensorSpec& spec = interface.outputs[output];
  if (axis >= spec.shape.size()) reject("{} is bounded on an axis that it lacks", in_quotes(spec.name));
  for (size_t each = 0; each < spec.shape.size(); ++each) {
    spec.sizes.push_back(static_cast<uint32_t>(interface.sizes.size()));
    interface.sizes.push_back(each == axis ? SizeOperation{Kind::Reported, 0, spec.shape[each]}
                                           : SizeOperation{Kind::Constant, spec.shape[each]});
  }
}

}  // namespace camber
