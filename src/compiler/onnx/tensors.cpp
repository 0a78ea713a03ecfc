#include "compiler/onnx/tensors.h"

#include <charconv>

#include "artifact/byte_source.h"
#include "compiler/onnx/limits.h"
#include "compiler/onnx/narrow_types.h"
#include "compiler/onnx/wire.h"

namespace camber::onnx {
namespace {

struct TensorProto {
  Shape dims;
  int64_t data_type = 0;
  std::string_view raw_data;
  std::string float_bytes;        // float_data or double_data
  std::vector<int64_t> integers;  // int32_data, int64_data or uint64_data
  bool is_external = false;
  Properties external_data;
};

template <class T>
void append_bytes(std::string& bytes, T value, size_t size = sizeof(T)) {
  bytes.append(reinterpret_cast<const char*>(&value), size);
}

TensorProto parse_tensor_proto(std::string_view message) try {
  TensorProto proto;
  for (Fields fields(message); fields.next();) {
    switch (fields.tag_and_type()) {
      case varint_field(1):
      case bytes_field(1): fields.append_integers(proto.dims); break;
      case varint_field(2): proto.data_type = fields.get_int64(); break;
      case float_field(4): append_bytes(proto.float_bytes, fields.get_float()); break;
      case double_field(10): append_bytes(proto.float_bytes, fields.get_double()); break;
      case bytes_field(4):
      case bytes_field(10): proto.float_bytes += fields.get_text(); break;
      case varint_field(5):
      case bytes_field(5):
      case varint_field(7):
      case bytes_field(7):
      case varint_field(11):
      case bytes_field(11): fields.append_integers(proto.integers); break;
      case bytes_field(9): proto.raw_data = fields.get_text(); break;
      case bytes_field(13): proto.external_data.emplace(read_entry(fields.get_text())); break;
      case varint_field(14): proto.is_external = fields.get_int64() == 1; break;
      default: fields.skip();
    }
  }
  return proto;
} catch (const protozero::exception&) {
  reject("its data is damaged");
}

// The integer fields hold one element each, widened, or one byte of smaller elements. A narrow float is there as its
// bits.
SharedBytes typed_data(TensorProto proto, size_t bits) {
  if (proto.data_type == static_cast<int64_t>(DType::F32) || proto.data_type == static_cast<int64_t>(DType::F64)) {
    return SharedBytes::adopt(std::move(proto.float_bytes));
  }
  std::string bytes;
  for (const int64_t value : proto.integers) append_bytes(bytes, value, (bits + 7) / 8);
  return SharedBytes::adopt(std::move(bytes));
}

SharedBytes as_zeros_and_ones(const SharedBytes& bytes) {
  std::vector<uint8_t> flags;
  for (const std::byte byte : bytes.span()) flags.push_back(byte != std::byte{0} ? 1 : 0);
  return SharedBytes::adopt(std::move(flags));
}

size_t number_in(const Properties& entries, const std::string& key, size_t fallback) {
  const auto found = entries.find(key);
  if (found == entries.end()) return fallback;
  const std::string& text = found->second;
  size_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    reject("its external data has the {} {}, which is not a number", key, in_quotes(text));
  }
  return number;
}

// The test is on the text alone: download caches keep both files as links to blobs elsewhere.
Path location_in(const Properties& entries) {
  const auto found = entries.find("location");
  if (found == entries.end() || found->second.empty()) reject("its external data has no location");
  const Path location = Path(found->second).lexically_normal();
  if (location.is_absolute() || *location.begin() == ".." || found->second.find('\0') != std::string::npos) {
    reject("its external data {} lies outside the model's folder", in_quotes(found->second));
  }
  return location;
}

}  // namespace

std::optional<Path> external_location(std::string_view message) {
  const TensorProto proto = parse_tensor_proto(message);
  return proto.is_external ? std::optional(location_in(proto.external_data)) : std::nullopt;
}

StoredTensor TensorReader::read(std::string_view message) {
  TensorProto proto = parse_tensor_proto(message);
  const int64_t code = proto.data_type;
  const DType dtype = element_type(code);
  const Shape shape = proto.dims;
  check_rank(shape.size());
  check_size(dtype, shape);
  const size_t bits = narrow_type(code) != nullptr ? narrow_type(code)->bits : 8 * size_of(dtype);
  const size_t size = (element_count(shape) * bits + 7) / 8;

  SharedBytes bytes;
  if (proto.is_external) {
    bytes = external_data(proto.external_data, size);
  } else if (!proto.raw_data.empty()) {
    bytes = file_.bytes.slice(proto.raw_data.data() - file_.bytes.text().data(), proto.raw_data.size());
  } else {
    bytes = typed_data(std::move(proto), bits);
  }
  if (bytes.size() != size) {
    reject("it has {} bytes of data, but {} {} takes {}", bytes.size(), element_type_name(code), to_string(shape),
           size);
  }
  return {code, shape, dtype == DType::Bool ? as_zeros_and_ones(bytes) : bytes};
}

SharedBytes TensorReader::external_data(const Properties& entries, size_t size) {
  const Path path = file_.folder / location_in(entries);
  if (!mapped_.contains(path)) mapped_.emplace(path, read_whole(path));
  const SharedBytes& whole = mapped_.at(path);
  const size_t offset = number_in(entries, "offset", 0);
  const size_t length = number_in(entries, "length", size);
  if (offset > whole.size() || length > whole.size() - offset) {
    reject("its external data {} is truncated: {} bytes from offset {} are needed, and the file has {}",
           quoted_path(path), length, offset, whole.size());
  }
  return whole.slice(offset, length);
}

}  // namespace camber::onnx
