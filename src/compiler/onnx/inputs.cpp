#include "compiler/onnx/inputs.h"

#include <algorithm>
#include <cctype>

#include "compiler/onnx/context.h"
#include "compiler/onnx/limits.h"

namespace camber::onnx {
namespace {

using ir::Size;
using ir::Sizes;

// These say only that a size is unknown, not that two are equal.
bool is_placeholder(std::string_view symbol) { return symbol.empty() || symbol == "?" || symbol == "None"; }

std::string symbol_at(const ValueInfo& input, size_t axis) { return input.shape ? (*input.shape)[axis].symbol : ""; }

// What the user's shapes and values say of the inputs' sizes.
class GivenShapes {
 public:
  GivenShapes(const File& file, const ModelOptions& options) {
    for (const ValueInfo& input : file.inputs) {
      within("input " + in_quotes(input.name), [&] {
        const auto value = options.bound.find(input.name);
        if (const auto most = options.shapes.find(input.name); most != options.shapes.end()) {
          const auto least = options.least_shapes.find(input.name);
          add(input, least != options.least_shapes.end() ? least->second : most->second, most->second);
        } else if (value != options.bound.end() && fits(value->second.shape(), input)) {
          add(input, value->second.shape(), value->second.shape());
        }
      });
    }
  }

  std::optional<Sizes> of(const ValueInfo& input) const {
    const auto found = shapes_.find(input.name);
    return found != shapes_.end() ? std::optional(found->second) : std::nullopt;
  }

  // The different sizes that a named dimension was given.
  Sizes named(const std::string& symbol) const { return named_.contains(symbol) ? named_.at(symbol) : Sizes(); }

  const Sizes& free_sizes() const { return free_sizes_; }

 private:
  // Axes of different inputs that have one name and one range are one free size.
  void add(const ValueInfo& input, const Shape& least, const Shape& most) {
    if (input.shape && input.shape->size() != most.size())
      reject("--shape gives {}, but it has {}", to_string(most), to_string(*input.shape));
    Sizes& shape = shapes_[input.name];
    for (size_t axis = 0; axis < most.size(); ++axis) {
      const std::string symbol = symbol_at(input, axis);
      const Sizes earlier = named(symbol);
      const auto twin = std::ranges::find_if(earlier, [&](const Size& size) {
        return size.range().min == least[axis] && size.bound() == most[axis] &&
               (size.is_constant() || std::ranges::count(shape, size) == 0);
      });
      shape.push_back(twin != earlier.end()
                          ? *twin
                          : Size::stored(static_cast<int>(free_sizes_.size()), {least[axis], most[axis]}));
      if (twin != earlier.end()) continue;
      if (!shape.back().is_constant()) free_sizes_.push_back(shape.back());
      if (!is_placeholder(symbol)) named_[symbol].push_back(shape.back());
    }
  }

  std::map<std::string, Sizes> shapes_;
  std::map<std::string, Sizes> named_;
  Sizes free_sizes_;
};

bool is_batch(const Dimension& dimension, size_t axis) {
  std::string symbol = dimension.symbol;
  for (char& letter : symbol) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return axis == 0 || symbol.find("batch") != std::string::npos;
}

// As declared, or as follows from other inputs, or 1 for a batch.
std::optional<Size> implied_size(const ValueInfo& input, size_t axis, const GivenShapes& given) {
  const Dimension& dimension = (*input.shape)[axis];
  if (dimension.size) return *dimension.size;
  const Sizes named = given.named(dimension.symbol);
  if (named.size() == 1) return named.front();
  return named.empty() && is_batch(dimension, axis) ? std::optional<Size>(1) : std::nullopt;
}

std::string request_for(const ValueInfo& input, const GivenShapes& given) {
  const std::string name = printable(input.name);
  if (!input.shape) return formatted("input '{0}' has no declared shape; give one with --shape {0}=AxBxC", name);
  std::vector<std::string> sizes;
  for (const Dimension& dimension : *input.shape) {
    const std::optional<Size> size = implied_size(input, sizes.size(), given);
    sizes.push_back(size ? formatted("{}", *size) : to_string(std::vector{dimension}));
  }
  return formatted("input '{0}' has free sizes in {1}; fill them in with --shape {0}={2}", name,
                   to_string(*input.shape), joined(sizes, "x"));
}

std::optional<Sizes> shape_of(const ValueInfo& input, const GivenShapes& given) {
  if (given.of(input) || !input.shape) return given.of(input);
  Sizes shape;
  while (shape.size() < input.shape->size()) {
    const std::optional<Size> size = implied_size(input, shape.size(), given);
    if (!size) return std::nullopt;
    shape.push_back(*size);
  }
  return shape;
}

// A scalar fills the shape, and a flat list is laid out in it.
ir::Value bound_value(const Tensor& given, DType dtype, const Sizes& shape, Scope& scope) {
  const ir::Value original = ir::constant(scope.graph(), given);
  const ir::Value value = cast(original, dtype);
  if (const auto back = scope.translation().known(cast(value, DType::F64)); back && !is_float(dtype)) {
    if (back->to_doubles() != given.to_doubles()) reject("--bind gives a value that {} cannot hold", name_of(dtype));
  }
  if (value.rank() == 0) return broadcast_to(value, shape);
  if (value.shape() == shape || (value.rank() == 1 && value.size() == shape.count())) {
    return reshape(value, shape);
  }
  reject("--bind gives a value of shape {}, but it has {}", to_string(value.shape()), to_string(shape));
}

ir::Value value_of(const ValueInfo& input, const Sizes& shape, const ModelOptions& options, Scope& scope) {
  if (!is_supported_type(input.element_type)) reject("its type, {}, is not supported", input.dtype);
  const DType dtype = element_type(input.element_type);
  check_rank(shape.size());
  check_size(widened(dtype), shape);
  const auto bound = options.bound.find(input.name);
  if (bound != options.bound.end()) return bound_value(bound->second, dtype, shape, scope);
  return ir::input(scope.graph(), input.name, dtype, shape);
}

}  // namespace

bool fits(const Sizes& shape, const DeclaredTensor& declared) {
  const auto matches = [](const Size& size, const Dimension& dimension) {
    return !dimension.size || size.may_be(*dimension.size);
  };
  return !declared.shape || std::ranges::equal(shape, *declared.shape, matches);
}

std::vector<Size> define_inputs(const File& file, const ModelOptions& options, const NoteSink& note, Scope& scope) {
  const GivenShapes given(file, options);
  ir::Graph& graph = scope.graph();
  const int64_t count = std::ssize(given.free_sizes());
  if (count > 0) graph.add({.primitive = ir::Input{}, .dtype = DType::I64, .shape = {count}, .origin = kSizesPort});
  for (int64_t number = 0; number < count; ++number) graph.sizes.push_back({graph.size() - 1, number});
  std::vector<std::string> requests;
  std::vector<std::string> notes;
  for (const ValueInfo& input : file.inputs) {
    within("input " + in_quotes(input.name), [&] {
      const std::optional<Sizes> shape = shape_of(input, given);
      if (!shape && is_supported_type(input.element_type)) return requests.push_back(request_for(input, given));
      const ir::Value value = value_of(input, shape.value_or(Sizes()), options, scope);
      if (const NarrowType* type = narrow_type(input.element_type)) scope.translation().with_type(value, type);
      scope.define(input.name, value);
      if (!fits(*shape, input)) {
        notes.push_back(formatted("input {} is declared as {}; compiling for {}", in_quotes(input.name),
                                  to_string(*input.shape), to_string(*shape)));
      }
      if (given.of(input) ||
          std::ranges::all_of(*input.shape, [](const Dimension& each) { return each.size.has_value(); }))
        return;
      notes.push_back(formatted("input {} has the shape {}; compiling for {} (change it with --shape)",
                                in_quotes(input.name), to_string(*input.shape), to_string(*shape)));
    });
  }
  if (!requests.empty()) reject("{}", joined(requests, "\n  "));
  std::ranges::for_each(notes, note);
  if (count > 0) graph.inputs.push_back({kSizesPort, graph.sizes.front().node, DType::I64});
  return given.free_sizes();
}

}  // namespace camber::onnx
