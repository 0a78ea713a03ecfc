#include <plan_generated.h>

#include "artifact/plan_codec.h"
#include "artifact/size_bounds.h"

namespace camber {
namespace {

DType dtype_of(uint8_t code) {
  if (!is_dtype_code(code)) reject("it names the unknown element type {}", code);
  return static_cast<DType>(code);
}

template <class Integer>
std::vector<Integer> integers_of(const flatbuffers::Vector<Integer>* stored) {
  if (stored == nullptr) return {};
  // The verifier vouches for 4-byte alignment only.
  std::vector<Integer> integers(stored->size());
  if (!integers.empty()) std::memcpy(integers.data(), stored->Data(), integers.size() * sizeof(Integer));
  return integers;
}

// A class only so that its overloads can call each other in any order.
struct Decoder {
  template <class Container, class Table>
  static Container all(const flatbuffers::Vector<flatbuffers::Offset<Table>>* tables) {
    Container items;
    if (tables == nullptr) return items;
    for (const Table* table : *tables) items.insert(items.end(), read(*table));
    return items;
  }

  static Properties::value_type read(const stored::Property& property) {
    return {property.key()->str(), property.value()->str()};
  }

  static TensorSpec read(const stored::TensorSpec& spec) {
    return {spec.name()->str(), dtype_of(spec.dtype()), integers_of(spec.shape()), dtype_of(spec.declared_dtype()),
            integers_of(spec.sizes())};
  }

  static SizeOperation read(const stored::SizeOperation& operation) {
    return {static_cast<SizeOperation::Kind>(operation.kind()), operation.a(), operation.b()};
  }

  static SizeCheck read(const stored::SizeCheck& check) {
    return {check.violation(), check.demand()->str(), {check.first_shown(), check.second_shown()}};
  }

  static OutputSlice read(const stored::OutputSlice& slice) {
    return {slice.name()->str(), slice.start(), slice.stop()};
  }

  static std::string read(const flatbuffers::String& text) { return text.str(); }

  static Interface read(const stored::Interface& interface) {
    Interface decoded = {
        all<std::vector<TensorSpec>>(interface.inputs()),         all<std::vector<TensorSpec>>(interface.outputs()),
        all<std::vector<TensorSpec>>(interface.states()),         all<Properties>(interface.metadata()),
        all<std::vector<OutputSlice>>(interface.output_slices()), static_cast<Pipeline>(interface.pipeline()),
        all<std::vector<std::string>>(interface.index_checks()),  all<std::vector<SizeOperation>>(interface.sizes()),
        all<std::vector<SizeCheck>>(interface.size_checks())};
    for (uint32_t index = 0; index < decoded.outputs.size(); ++index) {
      if (const auto axis = interface.outputs()->Get(index)->bounded_axis()) report_axis(decoded, index, *axis);
    }
    return decoded;
  }

  static EmbeddedFile read(const stored::EmbeddedFile& file) {
    return {file.name()->str(), file.is_model(), file.section()};
  }

  static Source read(const stored::Source& source) {
    return {source.name()->str(), source.sha256()->str(), all<Properties>(source.metadata()),
            integers_of(source.node_fingerprints())};
  }

  static std::pair<std::string, Shape> read(const stored::InputShape& input) {
    return {input.name()->str(), integers_of(input.shape())};
  }

  static std::pair<std::string, Tensor> read(const stored::BoundInput& input) {
    const DType dtype = dtype_of(input.dtype());
    const Shape shape = integers_of(input.shape());
    std::vector<uint8_t> data(input.data()->data(), input.data()->data() + input.data()->size());
    if (data.size() != byte_size(dtype, shape)) reject("a bound value does not fill its shape");
    return {input.name()->str(), Tensor(dtype, shape, SharedBytes::adopt(std::move(data)))};
  }

  static ModelOptions read(const stored::ModelOptions& options) {
    return {options.openpilot(),
            all<std::map<std::string, Shape>>(options.shapes()),
            all<std::map<std::string, Shape>>(options.least_shapes()),
            all<std::map<std::string, Tensor>>(options.bound()),
            all<Properties>(options.states()),
            all<Properties>(options.settings())};
  }

  static Range read(const stored::Range& range) {
    std::optional<Image> image;
    if (const stored::Image* found = range.image()) image = {found->width(), found->height(), dtype_of(found->dtype())};
    return {static_cast<Space>(range.space()), range.index(), range.offset(), range.size(), range.written(), image};
  }

  static Kernel read(const stored::Kernel& kernel) {
    return {kernel.symbol()->str(), kernel.scratch_bytes(), kernel.module_(), kernel.uses_float64()};
  }

  static std::array<uint32_t, 3> read(const stored::Extents& extents) {
    return {extents.x(), extents.y(), extents.z()};
  }

  static Launch read(const stored::Launch& launch) {
    return {launch.kernel(),       read(*launch.grid()),
            read(*launch.block()), all<std::vector<Range>>(launch.ranges()),
            launch.label()->str(), launch.flops()};
  }

  static Loop read(const stored::Loop& loop) { return {loop.first(), loop.end(), loop.condition()}; }

  static Code read(const stored::Code& code) { return {static_cast<CodeFormat>(code.format()), code.section()}; }

  static Variant read(const stored::Variant& variant) {
    return {variant.target()->str(),
            static_cast<Precision>(variant.precision()),
            variant.abi_version(),
            variant.toolchain()->str(),
            all<std::vector<Code>>(variant.code()),
            all<std::vector<Kernel>>(variant.kernels()),
            all<std::vector<Launch>>(variant.launches()),
            all<std::vector<Loop>>(variant.loops()),
            variant.arena_bytes()};
  }

  static Plan read(const stored::Plan& plan) {
    return {plan.compiler_version()->str(),
            read(*plan.interface()),
            all<std::vector<Source>>(plan.sources()),
            read(*plan.options()),
            all<std::vector<Variant>>(plan.variants()),
            all<std::vector<EmbeddedFile>>(plan.embedded())};
  }
};

}  // namespace

Plan decode_plan(std::span<const std::byte> bytes) {
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) reject("its plan is too large");
  constexpr unsigned kMostDepth = 16;
  constexpr unsigned kMostTables = 1U << 24;
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), kMostDepth, kMostTables);
  if (!stored::VerifyPlanBuffer(verifier)) reject("its plan is malformed");
  return Decoder::read(*stored::GetPlan(bytes.data()));
}

}  // namespace camber
