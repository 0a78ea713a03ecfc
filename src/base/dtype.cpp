#include "base/dtype.h"

#include <array>

namespace camber {
namespace {

constexpr std::array<std::string_view, 14> kNamesByCode = {"",        "float32", "uint8",  "int8",  "uint16",
                                                           "int16",   "int32",   "int64",  "",      "bool",
                                                           "float16", "float64", "uint32", "uint64"};

}  // namespace

bool is_dtype_code(int64_t code) { return code >= 0 && code < std::ssize(kNamesByCode) && !kNamesByCode[code].empty(); }

size_t size_of(DType type) {
  return with_storage_type(type, [](auto element) { return sizeof element; });
}

std::string_view name_of(DType type) { return kNamesByCode.at(static_cast<size_t>(type)); }

}  // namespace camber
