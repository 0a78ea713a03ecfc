// Element types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/error.h"
#include "base/half.h"

namespace camber {

// Artifacts store these numbers, which are also ONNX's.
enum class DType : uint8_t {
  F32 = 1,
  U8 = 2,
  I8 = 3,
  U16 = 4,
  I16 = 5,
  I32 = 6,
  I64 = 7,
  Bool = 9,
  F16 = 10,
  F64 = 11,
  U32 = 12,
  U64 = 13,
};

bool is_dtype_code(int64_t code);
size_t size_of(DType type);
std::string_view name_of(DType type);  // as NumPy spells it

constexpr bool is_float(DType type) { return type == DType::F16 || type == DType::F32 || type == DType::F64; }
constexpr bool is_integer(DType type) { return !is_float(type) && type != DType::Bool; }
constexpr bool is_unsigned(DType type) {
  return type == DType::U8 || type == DType::U16 || type == DType::U32 || type == DType::U64;
}

// Float16 is only a way to store float32: arithmetic and interfaces see the widened type.
constexpr DType widened(DType type) { return type == DType::F16 ? DType::F32 : type; }

// Calls `visit(T{})` with the C++ type that stores `type`. Bool is stored as a uint8_t holding 0 or 1.
template <class Visit>
decltype(auto) with_storage_type(DType type, Visit&& visit) {
  switch (type) {
    case DType::F16: return visit(Half{});
    case DType::F32: return visit(float{});
    case DType::F64: return visit(double{});
    case DType::Bool:
    case DType::U8: return visit(uint8_t{});
    case DType::U16: return visit(uint16_t{});
    case DType::U32: return visit(uint32_t{});
    case DType::U64: return visit(uint64_t{});
    case DType::I8: return visit(int8_t{});
    case DType::I16: return visit(int16_t{});
    case DType::I32: return visit(int32_t{});
    case DType::I64: return visit(int64_t{});
  }
  fail(ErrorKind::Internal, "element type {} does not exist", static_cast<int>(type));
}

}  // namespace camber
