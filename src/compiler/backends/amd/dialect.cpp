#include "compiler/backends/amd/dialect.h"

#include "compiler/emit/scalar_printer.h"

namespace camber::codegen::amd {
namespace {

class HipDialect final : public Dialect {
 public:
  bool starts_early() const override { return false; }
  std::string_view file_extension() const override { return "hip"; }

  // tinygrad's driver finds only the first kernel of a code object.
  size_t kernels_per_module() const override { return 1; }

  std::string module(const std::string& functions, const std::string& kernels) const override {
    return "#include \"compiler/backends/amd/kernels/amd_prelude.h\"\n\nusing namespace camber::kernels;\n" +
           functions + kernels;
  }

  // Its shared memory has a fixed size, which the driver reads from the code object.
  std::string kernel(const std::string& symbol, const KernelText& text) const override {
    std::string head =
        "  const int block = __builtin_amdgcn_workgroup_id_x();\n  const int thread = "
        "__builtin_amdgcn_workitem_id_x();\n";
    if (text.shared_bytes > 0)
      head += formatted("  __attribute__((shared, aligned(16))) u8 shared[{}];\n", text.shared_bytes);
    return formatted("KERNEL({}) {}({}) {{\n{}{}}}\n", text.threads, symbol, text.parameters, head, text.body);
  }

  std::string type_of(const Storage& storage, bool is_written) const override {
    return formatted("{}{}*", element_type(storage.type), is_written ? "" : " const");
  }

  std::string vector_type(DType stored, int64_t width) const override {
    return formatted("Vector<{}, {}>", element_type(stored), width);
  }
  std::string lane(const std::string& vector, int64_t /*width*/, int64_t lane) const override {
    return formatted("{}.s{:x}", vector, lane);
  }
  std::string widened_lane(const std::string& float16_lane) const override { return "(f32)" + float16_lane; }

  std::string load(const Storage& /*storage*/, int64_t width, const std::string& address,
                   const std::string& guard) const override {
    return formatted("load<{}>({}, {})", width, address, guard.empty() ? "true" : guard);
  }

  std::string store(const Storage& /*storage*/, const std::string& address,
                    const std::vector<std::string>& values) const override {
    return formatted("store({}, {})", address, joined(values));
  }
};

}  // namespace

const Dialect& hip_dialect() {
  static const HipDialect kDialect;
  return kDialect;
}

}  // namespace camber::codegen::amd
