// Reading protobuf fields. A field counts only with its own wire type, so no damaged one is misread.
#pragma once

#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace camber::onnx {

constexpr uint32_t varint_field(uint32_t number) { return tag_and_type(number, protozero::pbf_wire_type::varint); }
constexpr uint32_t float_field(uint32_t number) { return tag_and_type(number, protozero::pbf_wire_type::fixed32); }
constexpr uint32_t double_field(uint32_t number) { return tag_and_type(number, protozero::pbf_wire_type::fixed64); }
constexpr uint32_t bytes_field(uint32_t number) {
  return tag_and_type(number, protozero::pbf_wire_type::length_delimited);
}

class Fields : public protozero::pbf_reader {
 public:
  explicit Fields(std::string_view message) : pbf_reader(message.data(), message.size()) {}

  std::string_view get_text() {
    const protozero::data_view view = get_view();
    return {view.data(), view.size()};
  }

  // A repeated field may come packed or one element at a time.
  void append_integers(std::vector<int64_t>& values) {
    if (wire_type() == protozero::pbf_wire_type::varint) return values.push_back(get_int64());
    for (const int64_t value : get_packed_int64()) values.push_back(value);
  }
};

// The last value of one length-delimited field, or nothing.
inline std::string_view find_text(std::string_view message, uint32_t number) {
  std::string_view text;
  for (Fields fields(message); fields.next(number, protozero::pbf_wire_type::length_delimited);) {
    text = fields.get_text();
  }
  return text;
}

inline int64_t find_integer(std::string_view message, uint32_t number) {
  int64_t value = 0;
  for (Fields fields(message); fields.next(number, protozero::pbf_wire_type::varint);) value = fields.get_int64();
  return value;
}

// A StringStringEntryProto.
inline std::pair<std::string_view, std::string_view> read_entry(std::string_view message) {
  return {find_text(message, 1), find_text(message, 2)};
}

}  // namespace camber::onnx
