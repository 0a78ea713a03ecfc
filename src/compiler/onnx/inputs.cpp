#include "compiler/onnx/inputs.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "compiler/onnx/context.h"
#include "compiler/onnx/limits.h"

namespace camber::onnx {
namespace {

// The sizes that the user's shapes and values give to each named dimension.
using SymbolSizes = std::map<std::string, std::set<int64_t>>;

std::optional<Shape> given_shape(const ValueInfo& input, const ModelOptions& options) {
  if (const auto shape = options.shapes.find(input.name); shape != options.shapes.end()) return shape->second;
  const auto value = options.bound.find(input.name);
  if (value != options.bound.end() && fits(value->second.shape(), input)) return value->second.shape();
  return std::nullopt;
}

SymbolSizes symbol_sizes(const File& file, const ModelOptions& options) {
  SymbolSizes sizes;
  for (const ValueInfo& input : file.inputs) {
    const std::optional<Shape> shape = given_shape(input, options);
    if (!shape || !input.shape || !fits(*shape, input)) continue;
    for (size_t axis = 0; axis < shape->size(); ++axis) sizes[(*input.shape)[axis].symbol].insert((*shape)[axis]);
  }
  // These say only that a size is unknown, not that two are equal.
  for (const char* placeholder : {"", "?", "None"}) sizes.erase(placeholder);
  return sizes;
}

bool is_batch(const Dimension& dimension, size_t axis) {
  std::string symbol = dimension.symbol;
  for (char& letter : symbol) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return axis == 0 || symbol.find("batch") != std::string::npos;
}

// The declared shape with whatever sizes follow from other inputs, and a batch of 1.
std::vector<Dimension> completed(std::vector<Dimension> shape, const SymbolSizes& symbols) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Dimension& dimension = shape[axis];
    if (dimension.size) continue;
    if (const auto sizes = symbols.find(dimension.symbol); sizes != symbols.end()) {
      if (sizes->second.size() == 1) dimension.size = *sizes->second.begin();
    } else if (is_batch(dimension, axis)) {
      dimension.size = 1;
    }
  }
  return shape;
}

std::optional<Shape> sizes_of(const std::vector<Dimension>& dimensions) {
  Shape shape;
  for (const Dimension& dimension : dimensions) {
    if (!dimension.size) return std::nullopt;
    shape.push_back(*dimension.size);
  }
  return shape;
}

std::string request_for(const ValueInfo& input, const SymbolSizes& symbols) {
  const std::string name = printable(input.name);
  if (!input.shape) return formatted("input '{0}' has no declared shape; give one with --shape {0}=AxBxC", name);
  const auto placeholder = [](const Dimension& dimension) { return to_string(std::vector{dimension}); };
  const auto spell = [&](const Dimension& size) { return size.size ? std::to_string(*size.size) : placeholder(size); };
  return formatted("input '{0}' has free sizes in {1}; fill them in with --shape {0}={2}", name,
                   to_string(*input.shape), joined(completed(*input.shape, symbols), "x", spell));
}

std::optional<Shape> shape_of(const ValueInfo& input, const ModelOptions& options, const SymbolSizes& symbols) {
  if (std::optional<Shape> given = given_shape(input, options)) {
    if (!fits(*given, input)) reject("--shape gives {}, but it has {}", to_string(*given), to_string(*input.shape));
    return given;
  }
  return input.shape ? sizes_of(completed(*input.shape, symbols)) : std::nullopt;
}

// A scalar fills the shape, and a flat list is laid out in it.
ir::Value bound_value(const Tensor& given, DType dtype, const Shape& shape, Scope& scope) {
  const ir::Value original = ir::constant(scope.graph(), given);
  const ir::Value value = cast(original, dtype);
  if (const auto back = scope.translation().known(cast(value, DType::F64)); back && !is_float(dtype)) {
    if (back->to_doubles() != given.to_doubles()) reject("--bind gives a value that {} cannot hold", name_of(dtype));
  }
  if (value.rank() == 0) return broadcast_to(value, shape);
  if (value.shape() == shape || (value.rank() == 1 && value.size() == element_count(shape))) {
    return reshape(value, shape);
  }
  reject("--bind gives a value of shape {}, but it has {}", to_string(value.shape()), to_string(shape));
}

ir::Value value_of(const ValueInfo& input, const Shape& shape, const ModelOptions& options, Scope& scope) {
  if (!is_supported_type(input.element_type)) reject("its type, {}, is not supported", input.dtype);
  const DType dtype = element_type(input.element_type);
  check_rank(shape.size());
  check_size(widened(dtype), shape);
  const auto bound = options.bound.find(input.name);
  if (bound != options.bound.end()) return bound_value(bound->second, dtype, shape, scope);
  return ir::input(scope.graph(), input.name, dtype, shape);
}

}  // namespace

bool fits(const Shape& shape, const DeclaredTensor& declared) {
  const auto matches = [](int64_t size, const Dimension& dimension) { return dimension.size.value_or(size) == size; };
  return !declared.shape || std::ranges::equal(shape, *declared.shape, matches);
}

void define_inputs(const File& file, const ModelOptions& options, const NoteSink& note, Scope& scope) {
  const SymbolSizes symbols = symbol_sizes(file, options);
  std::vector<std::string> requests;
  std::vector<std::string> notes;
  for (const ValueInfo& input : file.inputs) {
    within("input " + in_quotes(input.name), [&] {
      const std::optional<Shape> shape = shape_of(input, options, symbols);
      if (!shape && is_supported_type(input.element_type)) return requests.push_back(request_for(input, symbols));
      const ir::Value value = value_of(input, shape.value_or(Shape()), options, scope);
      if (const NarrowType* type = narrow_type(input.element_type)) scope.translation().with_type(value, type);
      scope.define(input.name, value);
      if (given_shape(input, options) || sizes_of(*input.shape)) return;
      notes.push_back(formatted("input {} has the shape {}; compiling for {} (change it with --shape)",
                                in_quotes(input.name), to_string(*input.shape), to_string(*shape)));
    });
  }
  if (!requests.empty()) reject("{}", joined(requests, "\n  "));
  std::ranges::for_each(notes, note);
}

}  // namespace camber::onnx
