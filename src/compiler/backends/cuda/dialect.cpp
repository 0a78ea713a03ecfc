#include "compiler/backends/cuda/dialect.h"

#include "compiler/emit/scalar_printer.h"

namespace camber::codegen {
namespace {

class CudaDialect final : public Dialect {
 public:
  bool starts_early() const override { return true; }

  // Never __restrict__, which would let a load move above the wait for the kernel that writes it.
  std::string type_of(const Storage& storage, bool is_written) const override {
    return formatted("{}{}*", is_written ? "" : "const ", element_type(storage.type));
  }

  std::string vector_type(DType /*stored*/, int64_t /*width*/) const override { return "auto"; }

  std::string load(const Storage& /*storage*/, int64_t width, const std::string& address,
                   const std::string& guard) const override {
    return formatted("load<{}>({}{}{})", width, address, guard.empty() ? "" : ", ", guard);
  }

  std::string store(const Storage& storage, const std::string& address,
                    const std::vector<std::string>& values) const override {
    return formatted("{}({}, {})", storage.type == DType::F16 ? "store_narrowed" : "store", address, joined(values));
  }

  std::string lane(const std::string& vector, int64_t /*width*/, int64_t lane) const override {
    return formatted("{}[{}]", vector, lane);
  }

  std::string widened_lane(const std::string& float16_lane) const override {
    return formatted("widen({})", float16_lane);
  }

  std::string kernel(const std::string& symbol, const KernelText& text) const override {
    return formatted(
        "KERNEL({}) {}({}) {{\n  const int block = block_number();\n  const int thread = thread_number();\n{}{}}}\n",
        text.runs_in_pairs ? "256, 2" : "256", symbol, text.parameters,
        text.shared_bytes > 0 ? "  u8* const shared = (u8*)shared_memory();\n" : "", text.body);
  }

  // In the namespace, the prelude's functions hide CUDA's of the same names.
  std::string module(const std::string& functions, const std::string& kernels) const override {
    return formatted(
        "#include \"compiler/backends/cuda/kernels/wgmma.h\"\n\n"
        "namespace camber::kernels {{\n{}\n}}  // namespace camber::kernels\n\nusing namespace camber::kernels;\n{}",
        functions, kernels);
  }

  std::string_view file_extension() const override { return "cu"; }
};

}  // namespace

const Dialect& cuda_dialect() {
  static const CudaDialect kDialect;
  return kDialect;
}

}  // namespace camber::codegen
