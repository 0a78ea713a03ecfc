#include "compiler/backends/gpu/spelling.h"

#include "compiler/emit/scalar_printer.h"

namespace camber::codegen {
namespace {

using namespace ir;

int bits_of(DType type) { return 8 * static_cast<int>(size_of(type)); }

// In these patterns {0} and {1} are the arguments, {2} is their type, and {3} its width in bits.
std::string_view float_pattern(Op op, DType type) {
  switch (op) {
    case Op::Abs: return "fabs({0})";
    case Op::Round: return "rint({0})";
    case Op::Rem: return "fmod({0}, {1})";
    case Op::Sigmoid: return type == DType::F64 ? "1 / (1 + exp(-{0}))" : "reciprocal(1 + exp(-{0}))";
    case Op::Min: return "{1} != {1} || {1} < {0} ? {1} : {0}";
    case Op::Max: return "{1} != {1} || {1} > {0} ? {1} : {0}";
    default: return "";
  }
}

// Arithmetic is unsigned, so that it wraps.
std::string_view integer_pattern(Op op, bool is_signed) {
  switch (op) {
    case Op::Neg: return "({2})(0 - (u64){0})";
    case Op::Abs: return "{0} < 0 ? ({2})(0 - (u64){0}) : {0}";
    case Op::Add: return "({2})((u64){0} + (u64){1})";
    case Op::Sub: return "({2})((u64){0} - (u64){1})";
    case Op::Mul: return "({2})((u64){0} * (u64){1})";
    case Op::Div:
      return is_signed ? "{1} == 0 ? 0 : {1} == -1 ? ({2})(0 - (u64){0}) : {0} / {1}" : "{1} == 0 ? 0 : {0} / {1}";
    case Op::Rem: return is_signed ? "{1} == 0 || {1} == -1 ? 0 : {0} % {1}" : "{1} == 0 ? 0 : {0} % {1}";
    case Op::Min: return "{1} < {0} ? {1} : {0}";
    case Op::Max: return "{1} > {0} ? {1} : {0}";
    case Op::ShiftLeft: return "{1} < {3} ? ({2})((u64){0} << {1}) : 0";
    case Op::ShiftRight: return "{1} < {3} ? {0} >> {1} : 0";
    default: return "";
  }
}

}  // namespace

std::string spell_for_gpu(Op op, DType argument_type, const std::vector<std::string>& arguments) {
  const std::string_view pattern =
      is_float(argument_type) ? float_pattern(op, argument_type) : integer_pattern(op, !is_unsigned(argument_type));
  if (!pattern.empty()) {
    const std::string_view type = value_type(argument_type);
    const int bits = bits_of(argument_type);
    return formatted_with(pattern, fmt::make_format_args(arguments.front(), arguments.back(), type, bits));
  }
  if (is_host_function(op, argument_type)) return formatted("{}({})", name_of(op), joined(arguments));
  return spell(op, argument_type, arguments);
}

std::string spell_saturation(const std::string& value, DType from, DType to) {
  const uint64_t most = ~uint64_t{0} >> (64 - bits_of(to) + (is_unsigned(to) ? 0 : 1));
  const std::string greatest = formatted("({}){:#x}UL", value_type(to), most);
  const std::string least = formatted("({})~{:#x}UL", value_type(to), most);
  return formatted("{0} != {0} ? 0 : {0} <= ({1}){3} ? {3} : {0} >= ({1}){4} ? {4} : ({2}){0}", value, value_type(from),
                   value_type(to), least, greatest);
}

std::string spell_sorts_lower(const std::string& a, const std::string& b) {
  return formatted("({0} < {1} || ({1} != {1} && {0} == {0}))", a, b);
}

}  // namespace camber::codegen
