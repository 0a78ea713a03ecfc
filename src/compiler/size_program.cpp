#include "compiler/size_program.h"

namespace camber {

using Kind = SizeOperation::Kind;

SizeProgram::SizeProgram(const Model& model, std::vector<SizeOperation>& operations) : operations_(operations) {
  const auto add_given = [&](Kind kind, const ir::Size& size) {
    numbers_[size.fingerprint()] = add(kind, std::max<int64_t>(size.range().min, 0), size.bound());
  };
  for (const ir::Size& size : model.free_sizes) add_given(Kind::Free, size);
  for (const ir::Size& size : model.reported_sizes) add_given(Kind::Reported, size);
}

uint32_t SizeProgram::number_of(const ir::Size& size) {
  if (const auto found = numbers_.find(size.fingerprint()); found != numbers_.end()) return found->second;
  return numbers_[size.fingerprint()] = compute(size);
}

uint32_t SizeProgram::add(Kind kind, int64_t a, int64_t b) {
  operations_.push_back({kind, a, b});
  return static_cast<uint32_t>(operations_.size()) - 1;
}

uint32_t SizeProgram::compute(const ir::Size& size) {
  if (size.is_constant()) return add(Kind::Constant, size, 0);
  const ir::Size last(1, {size.factors().back()});
  if (size != last) {
    const uint32_t others = number_of(exact_quotient(size, last).value());
    return add(Kind::Multiply, others, number_of(last));
  }
  const ir::Symbol& symbol = *size.factors().back();
  ensure(symbol.kind != ir::Symbol::Kind::Stored, "the host knows only the free sizes");
  // In the order of the symbols' kinds.
  constexpr std::array kKinds = {Kind::Free, Kind::Add, Kind::Divide, Kind::Min, Kind::Max};
  uint32_t result = number_of(symbol.arguments.front());
  for (const ir::Size& argument : std::span(symbol.arguments).subspan(1))
    result = add(kKinds.at(static_cast<size_t>(symbol.kind)), result, number_of(argument));
  return result;
}

}  // namespace camber
