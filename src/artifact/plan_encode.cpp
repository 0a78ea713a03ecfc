// The order of a call's arguments is unspecified, and here it would decide the order of the bytes. So each function
// stores its parts in separate statements.
#include <plan_generated.h>

#include "artifact/plan_codec.h"

namespace camber {
namespace {

using flatbuffers::Offset;

template <class Enumeration>
uint8_t code_of(Enumeration value) {
  return static_cast<uint8_t>(value);
}

class Encoder {
 public:
  SharedBytes finish(const Plan& plan) {
    const auto version = text(plan.compiler_version);
    const auto interface = table(plan.interface);
    const auto sources = list(plan.sources);
    const auto options = table(plan.options);
    const auto variants = list(plan.variants);
    const auto embedded = list(plan.embedded);
    out_.Finish(stored::CreatePlan(out_, version, interface, sources, options, variants, embedded));
    return SharedBytes::adopt(std::vector<uint8_t>(out_.GetBufferPointer(), out_.GetBufferPointer() + out_.GetSize()));
  }

 private:
  Offset<flatbuffers::String> text(const std::string& value) { return out_.CreateString(value); }

  Offset<stored::Property> table(const Properties::value_type& property) {
    const auto key = text(property.first);
    return stored::CreateProperty(out_, key, text(property.second));
  }

  Offset<stored::TensorSpec> table(const TensorSpec& spec) {
    const auto name = text(spec.name);
    const auto shape = out_.CreateVector(spec.shape);
    const auto sizes = out_.CreateVector(spec.sizes);
    return stored::CreateTensorSpec(out_, name, code_of(spec.dtype), shape, code_of(spec.declared_dtype),
                                    flatbuffers::nullopt, sizes);
  }

  Offset<stored::SizeOperation> table(const SizeOperation& operation) {
    return stored::CreateSizeOperation(out_, code_of(operation.kind), operation.a, operation.b);
  }

  Offset<stored::SizeCheck> table(const SizeCheck& check) {
    return stored::CreateSizeCheck(out_, check.violation, text(check.demand), check.shown[0], check.shown[1]);
  }

  Offset<stored::Loop> table(const Loop& loop) {
    return stored::CreateLoop(out_, loop.first, loop.end, loop.condition);
  }

  Offset<stored::OutputSlice> table(const OutputSlice& slice) {
    return stored::CreateOutputSlice(out_, text(slice.name), slice.start, slice.stop);
  }

  Offset<stored::InputShape> table(const std::pair<const std::string, Shape>& input) {
    const auto name = text(input.first);
    return stored::CreateInputShape(out_, name, out_.CreateVector(input.second));
  }

  Offset<stored::BoundInput> table(const std::pair<const std::string, Tensor>& input) {
    const Tensor& value = input.second;
    if (value.bytes().size() > (size_t{1} << 28)) {
      reject("the value bound to {} is over 256 MiB; make it a weight of the model", in_quotes(input.first));
    }
    const auto name = text(input.first);
    const auto shape = out_.CreateVector(value.shape());
    const auto data = out_.CreateVector(reinterpret_cast<const uint8_t*>(value.bytes().data()), value.bytes().size());
    return stored::CreateBoundInput(out_, name, code_of(value.dtype()), shape, data);
  }

  Offset<stored::Range> table(const Range& range) {
    const Image image = range.image.value_or(Image());
    const stored::Image stored_image(image.width, image.height, code_of(image.dtype));
    return stored::CreateRange(out_, code_of(range.space), range.index, range.offset, range.size, range.written,
                               range.image ? &stored_image : nullptr);
  }

  Offset<stored::Kernel> table(const Kernel& kernel) {
    return stored::CreateKernel(out_, text(kernel.symbol), kernel.scratch_bytes, kernel.module, kernel.uses_float64);
  }

  Offset<stored::Code> table(const Code& code) { return stored::CreateCode(out_, code_of(code.format), code.section); }

  Offset<stored::Interface> table(const Interface& interface) {
    const auto inputs = list(interface.inputs);
    const auto outputs = list(interface.outputs);
    const auto states = list(interface.states);
    const auto metadata = list(interface.metadata);
    const auto slices = list(interface.output_slices);
    const auto checks = out_.CreateVectorOfStrings(interface.index_checks);
    const auto sizes = list(interface.sizes);
    return stored::CreateInterface(out_, inputs, outputs, states, metadata, slices, code_of(interface.pipeline), checks,
                                   sizes, list(interface.size_checks));
  }

  Offset<stored::EmbeddedFile> table(const EmbeddedFile& file) {
    return stored::CreateEmbeddedFile(out_, text(file.name), file.is_model, file.section);
  }

  Offset<stored::Source> table(const Source& source) {
    const auto name = text(source.name);
    const auto sha256 = text(source.sha256);
    const auto metadata = list(source.metadata);
    return stored::CreateSource(out_, name, sha256, metadata, out_.CreateVector(source.node_fingerprints));
  }

  Offset<stored::ModelOptions> table(const ModelOptions& options) {
    const auto shapes = list(options.shapes);
    const auto bound = list(options.bound);
    const auto states = list(options.states);
    const auto settings = list(options.settings);
    return stored::CreateModelOptions(out_, options.openpilot, shapes, bound, states, settings,
                                      list(options.least_shapes));
  }

  Offset<stored::Launch> table(const Launch& launch) {
    const stored::Extents grid(launch.grid[0], launch.grid[1], launch.grid[2]);
    const stored::Extents block(launch.block[0], launch.block[1], launch.block[2]);
    const auto ranges = list(launch.ranges);
    return stored::CreateLaunch(out_, launch.kernel, &grid, &block, ranges, text(launch.label), launch.flops);
  }

  Offset<stored::Variant> table(const Variant& variant) {
    const auto target = text(variant.target);
    const auto toolchain = text(variant.toolchain);
    const auto code = list(variant.code);
    const auto kernels = list(variant.kernels);
    const auto launches = list(variant.launches);
    return stored::CreateVariant(out_, target, code_of(variant.precision), variant.abi_version, toolchain, code,
                                 kernels, launches, variant.arena_bytes, list(variant.loops));
  }

  template <class Items>
  auto list(const Items& items) -> Offset<flatbuffers::Vector<decltype(table(*items.begin()))>> {
    std::vector<decltype(table(*items.begin()))> tables;
    tables.reserve(items.size());
    for (const auto& item : items) tables.push_back(table(item));
    return out_.CreateVector(tables);
  }

  flatbuffers::FlatBufferBuilder out_;
};

}  // namespace

SharedBytes encode_plan(const Plan& plan) { return Encoder().finish(plan); }

}  // namespace camber
