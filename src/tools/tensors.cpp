#include "tools/tensors.h"

#include <algorithm>
#include <map>
#include <new>
#include <random>
#include <set>

#include "artifact/kernel_abi.h"
#include "base/os/pages.h"
#include "io/arrays/convert.h"

namespace camber {
namespace {

template <class Items>
std::string names_of(const Items& items) {
  return items.empty() ? "none" : joined(items, ", ", [](const auto& item) { return in_quotes(item.name); });
}

// numpy.savez calls arrays that have no name arr_0, arr_1 and so on.
std::map<std::string, Tensor> by_name(const std::vector<NamedTensor>& arrays, const std::vector<TensorSpec>& specs,
                                      const std::set<std::string>& spec_names) {
  std::map<std::string, Tensor> named;
  for (const auto& [name, tensor] : arrays) named.emplace(name, tensor);
  for (size_t index = 0; index < specs.size(); ++index) {
    const auto unnamed = named.find(formatted("arr_{}", index));
    if (unnamed == named.end() || spec_names.contains(unnamed->first)) continue;
    if (named.emplace(specs[index].name, unnamed->second).second) named.erase(unnamed);
  }
  return named;
}

// Whoever takes the tensor judges the sizes that vary.
bool has_shape_of(const Tensor& tensor, const TensorSpec& spec, const Interface& interface) {
  if (tensor.shape().size() != spec.shape.size()) return false;
  for (size_t axis = 0; axis < spec.shape.size(); ++axis) {
    const bool is_fixed = spec.sizes.empty() || interface.sizes[spec.sizes[axis]].kind == SizeOperation::Kind::Constant;
    if (is_fixed && tensor.shape()[axis] != spec.shape[axis]) return false;
  }
  return true;
}

template <class T>
T random_element(std::mt19937_64& generator, DType dtype, bool positive) {
  // The standard fixes what an engine gives, but not what a distribution makes of it.
  const uint64_t bits = generator();
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(dtype == DType::Bool ? bits % 2 : sizeof(T) == 1 ? bits : bits % 4);
  } else {
    const double unit = static_cast<double>((bits >> 40) + 1) * 0x1p-24;
    return static_cast<T>(positive ? unit : 2 * unit - 1);
  }
}

std::shared_ptr<std::byte> aligned_bytes(size_t size) {
  constexpr auto kAlignment = std::align_val_t{abi::kAlignment};
  return {static_cast<std::byte*>(::operator new(size, kAlignment)),
          [](std::byte* bytes) { ::operator delete(bytes, kAlignment); }};
}

std::shared_ptr<std::byte> sparse_bytes(size_t size) {
  const auto pages = std::make_shared<Pages>(size, Pages::Use::Sparse);
  return {pages, pages->data()};
}

std::vector<Tensor> load_arrays(const std::vector<NamedTensor>& held, const Path& npz, const Interface& interface,
                                const std::vector<TensorSpec>& specs, std::string_view role) {
  const std::string file = quoted_path(npz);
  std::set<std::string> spec_names;
  for (const TensorSpec& spec : specs) spec_names.insert(spec.name);
  const std::map<std::string, Tensor> arrays = by_name(held, specs, spec_names);

  std::vector<Tensor> tensors;
  for (const TensorSpec& spec : specs) {
    const auto found = arrays.find(spec.name);
    if (found == arrays.end()) {
      reject("{} is missing the {} {} ({} {}); it holds {}", file, role, in_quotes(spec.name), name_of(spec.dtype),
             shape_text(interface, spec), names_of(held));
    }
    if (!has_shape_of(found->second, spec, interface)) {
      reject("the {} {} must have the shape {}, but in {} it has {}", role, in_quotes(spec.name),
             shape_text(interface, spec), file, to_string(found->second.shape()));
    }
    tensors.push_back(found->second);
  }
  for (const auto& [name, tensor] : arrays) {
    if (spec_names.contains(name)) continue;
    reject("{} holds the unknown {} {}; the model has {}", file, role, in_quotes(name), names_of(specs));
  }
  return tensors;
}

}  // namespace

InputShapes shapes_of(const std::vector<Tensor>& tensors) {
  InputShapes shapes;
  for (const Tensor& tensor : tensors) shapes.push_back(tensor.shape());
  return shapes;
}

std::vector<Tensor> outputs_among(const std::vector<NamedTensor>& held, const Path& npz, const Interface& interface) {
  return load_arrays(held, npz, interface, interface.outputs, "output");
}

std::vector<Tensor> load_inputs(const Path& npz, const Interface& interface) {
  std::vector<Tensor> inputs = load_arrays(read_npz(npz), npz, interface, interface.inputs, "input");
  StepSizes(interface).choose(shapes_of(inputs));
  for (size_t index = 0; index < inputs.size(); ++index) {
    const TensorSpec& spec = interface.inputs[index];
    try {
      inputs[index] = convert_elements(inputs[index], spec.dtype);
    } catch (const Error& fault) {
      reject("the input {} in {} has the wrong type: {}", in_quotes(spec.name), quoted_path(npz), fault.what());
    }
  }
  return inputs;
}

std::vector<Tensor> random_inputs(const Interface& interface, const InputShapes& shapes, uint64_t seed, bool positive) {
  std::mt19937_64 generator(seed);
  std::vector<Tensor> inputs;
  for (const TensorSpec& spec : interface.inputs) {
    const Shape& shape = shapes[inputs.size()];
    with_storage_type(spec.dtype, [&]<class T>(T) {
      std::vector<T> elements(element_count(shape));
      for (T& element : elements) element = random_element<T>(generator, spec.dtype, positive);
      inputs.push_back(Tensor::of(spec.dtype, shape, std::move(elements)));
    });
  }
  return inputs;
}

Tensor with_integers_as_bits(const Tensor& input) {
  if (!is_integer(input.dtype()) || byte_size(input.dtype(), {}) == 1) return input;
  std::vector<int64_t> bits = input.to_integers();
  for (int64_t& bit : bits) bit %= 2;
  return convert_elements(Tensor::of(DType::I64, input.shape(), std::move(bits)), input.dtype());
}

StepBuffers::StepBuffers(const Interface& interface, const std::vector<Tensor>& inputs)
    : shapes_(shapes_of(inputs)), shape_views_(shapes_.begin(), shapes_.end()) {
  StepSizes sizes(interface);
  sizes.choose(shapes_);
  // A tensor's own bytes may be unaligned.
  for (const Tensor& input : inputs) {
    std::byte* copy = storage_.emplace_back(aligned_bytes(input.bytes().size())).get();
    std::ranges::copy(input.bytes().span(), copy);
    inputs_.push_back({copy, input.bytes().size()});
  }
  for (const TensorSpec& spec : interface.outputs) {
    const size_t size = sizes.bytes(spec);
    const bool is_sparse = bounded_axis(interface, spec).has_value();
    std::byte* room = storage_.emplace_back(is_sparse ? sparse_bytes(size) : aligned_bytes(size)).get();
    // All ones is a NaN, so an element that no kernel writes cannot pass for a result.
    if (!is_sparse) std::fill_n(room, size, std::byte{0xff});
    outputs_.push_back({room, size});
  }
}

std::vector<Tensor> StepBuffers::output_tensors(const Session& session) const {
  std::vector<Tensor> tensors;
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const auto* start = static_cast<const std::byte*>(outputs_[index].data);
    const DType dtype = session.interface().outputs[index].dtype;
    const Shape& shape = session.output_shape(index);
    tensors.push_back(Tensor::of(dtype, shape, std::vector(start, start + byte_size(dtype, shape))));
  }
  return tensors;
}

StepResult step_once(Session& session, const std::vector<Tensor>& inputs) {
  const StepBuffers buffers(session.interface(), inputs);
  const StepStatus status = session.step(buffers.step());
  return {status, buffers.output_tensors(session)};
}

}  // namespace camber
