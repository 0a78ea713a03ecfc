// The named arrays that a step of an openpilot pipeline gives. Their names, types and shapes are fixed at load.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "artifact/plan.h"

namespace camber::openpilot {

class Result {
 public:
  struct Field {
    TensorSpec spec;
    std::vector<std::byte> bytes;
  };

  const std::vector<Field>& fields() const { return fields_; }
  const Field* find(std::string_view name) const;  // null if there is none

  // `T` is the field's storage type. A name that is not there is bad input.
  template <class T = float>
  std::span<const T> get(std::string_view name) const {
    const Field& field = at(name, sizeof(T));
    return {reinterpret_cast<const T*>(field.bytes.data()), field.bytes.size() / sizeof(T)};
  }

  // Adds a field of zeros. Its elements stay where they are as fields are added and as the result is moved.
  template <class T = float>
  std::span<T> add(const std::string& name, const Shape& shape, DType dtype = DType::F32) {
    const std::span<std::byte> bytes = add_field({name, dtype, shape, dtype});
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

 private:
  const Field& at(std::string_view name, size_t element_size) const;
  std::span<std::byte> add_field(const TensorSpec& spec);

  std::vector<Field> fields_;
};

}  // namespace camber::openpilot
