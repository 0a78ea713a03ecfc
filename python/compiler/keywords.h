// Filling in a request from a dict that Python has checked. Text and paths come as bytes.
#pragma once

#include "native/bindings.h"
#include "tools/compile/model_request.h"

namespace camber::python {

class Keywords {
 public:
  explicit Keywords(nb::dict values) : values_(std::move(values)) {}

  // What is absent keeps its value.
  template <class Value>
  const Keywords& read(const char* name, Value& target) const {
    if (values_.contains(name)) store(values_[name], target);
    return *this;
  }

 private:
  template <class Value>
  static void store(const nb::object& value, Value& target) {
    if constexpr (std::is_arithmetic_v<Value>) {
      target = nb::cast<Value>(value);
    } else {
      const auto bytes = nb::cast<nb::bytes>(value);
      target = std::string(bytes.c_str(), bytes.size());
    }
  }

  template <class Value>
  static void store(const nb::object& value, std::optional<Value>& target) {
    store(value, target.emplace());
  }

  template <class Value>
  static void store(const nb::object& values, std::vector<Value>& target) {
    for (const nb::handle value : values) store(nb::borrow(value), target.emplace_back());
  }

  static void store(const nb::object& values, Properties& target) {
    for (const auto [key, value] : nb::cast<nb::dict>(values)) {
      std::string name;
      store(nb::borrow(key), name);
      store(nb::borrow(value), target[name]);
    }
  }

  nb::dict values_;
};

ModelRequest model_request_in(const Keywords& keywords);

void bind_compile(nb::module_& module);
void bind_declarations(nb::module_& module);
void bind_tank(nb::module_& module);

}  // namespace camber::python
