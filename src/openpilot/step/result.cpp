#include "openpilot/step/result.h"

#include <algorithm>

namespace camber::openpilot {

const Result::Field* Result::find(std::string_view name) const {
  const auto field = std::ranges::find_if(fields_, [&](const Field& each) { return each.spec.name == name; });
  return field == fields_.end() ? nullptr : &*field;
}

const Result::Field& Result::at(std::string_view name, size_t element_size) const {
  const Field* field = find(name);
  if (field == nullptr) reject("this model's result has no {}", in_quotes(name));
  ensure(size_of(field->spec.dtype) == element_size, "a field is read as its own type");
  return *field;
}

std::span<std::byte> Result::add_field(const TensorSpec& spec) {
  if (find(spec.name) != nullptr) {
    reject("the model has a head or an output named {}, which is also the name of a parsed value",
           in_quotes(spec.name));
  }
  fields_.push_back({spec, std::vector<std::byte>(spec.bytes())});
  return fields_.back().bytes;
}

}  // namespace camber::openpilot
