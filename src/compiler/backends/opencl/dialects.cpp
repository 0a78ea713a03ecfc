#include "compiler/backends/opencl/dialects.h"

#include <algorithm>

#include "compiler/backends/gpu/grid.h"
#include "compiler/emit/scalar_printer.h"
#include "compiler/emit/source_file.h"

namespace camber::codegen {
namespace {

std::string_view builtin_type(DType type) {
  switch (type) {
    case DType::F16:
    case DType::F32: return "float";
    case DType::F64: return "double";
    case DType::I8: return "char";
    case DType::I16: return "short";
    case DType::I32: return "int";
    case DType::I64: return "long";
    case DType::U16: return "ushort";
    case DType::U32: return "uint";
    case DType::U64: return "ulong";
    default: return "uchar";
  }
}

std::string_view space_of(const Storage& storage) { return storage.is_shared ? "__local" : "__global"; }

std::string prelude() {
  return std::ranges::find(embedded_headers(), "compiler/backends/opencl/kernels/opencl_prelude.h", &SourceFile::name)
      ->text;
}

class OpenClDialect : public Dialect {
 public:
  bool starts_early() const override { return false; }

  std::string type_of(const Storage& storage, bool is_written) const override {
    if (storage.image) return is_written ? "__write_only image2d_t" : "__read_only image2d_t";
    return formatted("{} {}{}*", space_of(storage), is_written ? "" : "const ", element_type(storage.type));
  }

  std::string vector_type(DType stored, int64_t width) const override {
    return width == 1 ? std::string(builtin_type(stored)) : formatted("{}{}", builtin_type(stored), width);
  }

  std::string load(const Storage& storage, int64_t width, const std::string& address,
                   const std::string& guard) const override {
    const std::string type = vector_type(storage.type, width);
    std::string value = formatted("*({} const {}*)({})", space_of(storage), type, address);
    if (storage.image) {
      value = formatted("read_imagef({}, kZeroOutside, (int2)({}))", storage.name, address);
    } else if (storage.type == DType::F16) {
      value = width == 1          ? formatted("vload_half(0, {})", address)
              : storage.is_shared ? formatted("vloada_half{}(0, {})", width, address)
                                  : formatted("load_half{}({})", width, address);
    }
    return guard.empty() ? value : formatted("{} ? {} : ({})(0)", guard, value, type);
  }

  std::string store(const Storage& storage, const std::string& address,
                    const std::vector<std::string>& values) const override {
    const std::string type = vector_type(storage.type, std::ssize(values));
    const std::string vector = formatted("({})({})", type, joined(values, ", ", [&](const std::string& value) {
                                           return formatted("({}){}", builtin_type(storage.type), value);
                                         }));
    if (storage.image) return formatted("write_imagef({}, (int2)({}), {})", storage.name, address, vector);
    if (storage.type != DType::F16) return formatted("*({} {}*)({}) = {}", space_of(storage), type, address, vector);
    if (values.size() == 1) return formatted("vstore_half_rte({}, 0, {})", vector, address);
    if (storage.is_shared) return formatted("vstorea_half{}_rte({}, 0, {})", values.size(), vector, address);
    return formatted("store_half{}({}, {})", values.size(), vector, address);
  }

  std::string lane(const std::string& vector, int64_t width, int64_t lane) const override {
    return width == 1 ? vector : formatted("{}.s{:x}", vector, lane);
  }

  std::string widened_lane(const std::string& float16_lane) const override { return float16_lane; }

  std::string_view file_extension() const override { return "cl"; }
};

class BufferDialect final : public OpenClDialect {
 public:
  std::string kernel(const std::string& symbol, const KernelText& text) const override {
    std::string head = "  const int block = get_group_id(0);\n  const int thread = get_local_id(0);\n";
    if (text.shared_bytes > 0) {
      head += formatted("  __local uint4 vectors[{}];\n  __local u8* const shared = (__local u8*)vectors;\n",
                        divide_up(text.shared_bytes, kVectorBytes));
    }
    return formatted("__kernel __attribute__((reqd_work_group_size({}, 1, 1)))\nvoid {}({}) {{\n{}{}}}\n", text.threads,
                     symbol, text.parameters, head, text.body);
  }

  std::string module(const std::string& functions, const std::string& kernels) const override {
    return "#define HALVES_AS_WORDS\n" + prelude() + functions + kernels;
  }
};

// Its blocks are only a way of counting, so the driver may run them as smaller work-groups.
class ImageDialect final : public OpenClDialect {
 public:
  std::string kernel(const std::string& symbol, const KernelText& text) const override {
    ensure(text.shared_bytes == 0, "the image form has no local memory");
    return formatted(
        "__kernel void {0}({1}) {{\n"
        "  const int block = get_global_id(0) / {2};\n"
        "  const int thread = get_global_id(0) % {2};\n"
        "{3}}}\n",
        symbol, text.parameters, text.threads, text.body);
  }

  std::string module(const std::string& functions, const std::string& kernels) const override {
    return prelude() +
           "\n__constant sampler_t kZeroOutside = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | "
           "CLK_FILTER_NEAREST;\n" +
           functions + kernels;
  }
};

}  // namespace

const Dialect& opencl_dialect(bool with_images) {
  static const BufferDialect kBufferDialect;
  static const ImageDialect kImageDialect;
  if (with_images) return kImageDialect;
  return kBufferDialect;
}

}  // namespace camber::codegen
