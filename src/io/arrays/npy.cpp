#include "io/arrays/npy.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/foreign_files.h"

namespace camber {
namespace {

constexpr std::string_view kMagic = "\223NUMPY";

// "f4", "u1"
std::string type_code(DType dtype) {
  const char kind = dtype == DType::Bool ? 'b' : name_of(dtype).front();
  return formatted("{}{}", kind, size_of(dtype));
}

DType dtype_of(std::string_view descr) {
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  for (int number = 0; number <= UINT8_MAX; ++number) {
    if (is_dtype_code(number) && type_code(static_cast<DType>(number)) == code) return static_cast<DType>(number);
  }
  reject("its element type {} is not a bool, an integer or a float of up to 64 bits", in_quotes(descr));
}

struct Header {
  std::string_view descr;
  bool fortran_order;
  Shape shape;

  bool is_big_endian() const { return descr.starts_with('>'); }
};

// Reads a Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
    require(accept("{"));
    while (!accept("}")) {
      const std::string_view key = string();
      require(accept(":"));
      if (key == "descr") {
        if (accept("[")) reject("it is a structured array");
        descr = string();
      } else if (key == "fortran_order") {
        fortran_order = accept("True");
        require(*fortran_order || accept("False"));
      } else {
        require(key == "shape");
        shape = tuple();
      }
      accept(",");
    }
    require(descr && fortran_order && shape);
    return {*descr, *fortran_order, *shape};
  }

 private:
  static void require(bool holds) {
    if (!holds) reject("its .npy header is malformed");
  }

  // Whether or not it finds the token, it leaves no space in front.
  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string_view string() {
    require(accept("'") || accept("\""));
    const size_t length = rest_.find_first_of("'\"");
    require(length != std::string_view::npos);
    return std::exchange(rest_, rest_.substr(length + 1)).substr(0, length);
  }

  Shape tuple() {
    Shape shape;
    require(accept("("));
    while (!accept(")")) {
      const auto [stop, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), shape.emplace_back());
      require(error == std::errc());
      rest_.remove_prefix(static_cast<size_t>(stop - rest_.data()));
      accept("L");  // as Python 2 wrote them
      accept(",");
    }
    return shape;
  }

  std::string_view rest_;
};

SharedBytes in_native_order(const Header& header, size_t width, const SharedBytes& stored) {
  const Shape strides = strides_of(header.shape);
  std::vector<std::byte> native(stored.size());
  for (size_t from = 0; from < stored.size() / width; ++from) {
    size_t to = from;
    if (header.fortran_order) {
      to = 0;
      for (size_t axis = 0, rest = from; axis < strides.size(); rest /= header.shape[axis++]) {
        to += rest % header.shape[axis] * strides[axis];
      }
    }
    std::byte* element = native.data() + to * width;
    std::copy_n(stored.data() + from * width, width, element);
    if (header.is_big_endian()) std::reverse(element, element + width);
  }
  return SharedBytes::adopt(std::move(native));
}

// Where the header's text starts and ends.
std::pair<size_t, size_t> header_bounds(const SharedBytes& bytes) {
  if (!bytes.text().starts_with(kMagic)) {
    reject("it is {}", describe_foreign_file(bytes.span()).value_or("not a NumPy array"));
  }
  if (bytes.size() < kNpyPrefixSize) reject("it is truncated");
  const auto major = static_cast<unsigned char>(bytes.text()[kMagic.size()]);
  if (major < 1 || major > 3) reject("its .npy format version {} is unknown", major);
  const size_t start = major == 1 ? 10 : 12;
  uint32_t size = 0;
  std::memcpy(&size, bytes.data() + 8, start - 8);
  return {start, start + size};
}

// Gives the header, and the data after it.
std::pair<Header, SharedBytes> split(const SharedBytes& bytes) {
  const auto [start, end] = header_bounds(bytes);
  if (end > bytes.size()) reject("it is truncated");
  return {HeaderParser(bytes.text().substr(start, end - start)).parse(), bytes.slice(end, bytes.size() - end)};
}

NpyLayout layout_of(const Header& header, uint64_t data_size) {
  const DType dtype = dtype_of(header.descr);
  const size_t needed = byte_size(dtype, header.shape);
  if (data_size != needed) {
    reject("it holds {} bytes, but {} {} takes {}", data_size, name_of(dtype), to_string(header.shape), needed);
  }
  return {dtype, header.shape, !header.is_big_endian() && !header.fortran_order};
}

}  // namespace

Tensor parse_npy(const SharedBytes& bytes) {
  const auto [header, data] = split(bytes);
  const NpyLayout layout = layout_of(header, data.size());
  return {layout.dtype, layout.shape, layout.is_native ? data : in_native_order(header, size_of(layout.dtype), data)};
}

size_t npy_header_size(const SharedBytes& prefix) { return header_bounds(prefix).second; }

NpyLayout parse_npy_header(const SharedBytes& header, uint64_t data_size) {
  return layout_of(split(header).first, data_size);
}

std::string parse_npy_text(const SharedBytes& bytes) {
  const auto [header, data] = split(bytes);
  const bool is_one_string = header.shape.empty() && header.descr.find('U') == 1;
  if (!is_one_string) reject("it is not one string, but {} {}", in_quotes(header.descr), to_string(header.shape));
  if (data.size() % sizeof(char32_t) != 0 || header.descr.substr(2) != std::to_string(data.size() / sizeof(char32_t))) {
    reject("it is truncated");
  }
  std::string text;
  for (size_t start = 0; start < data.size(); start += sizeof(char32_t)) {
    uint32_t code = 0;
    std::memcpy(&code, data.data() + start, sizeof code);
    if (header.is_big_endian()) code = __builtin_bswap32(code);
    if (code > 127) reject("it is not ASCII");
    text += static_cast<char>(code);
  }
  return text.substr(0, text.find_last_not_of('\0') + 1);
}

Tensor read_npy(const Path& path) {
  const SharedBytes bytes = map_file(path);
  try {
    return parse_npy(bytes);
  } catch (const Error& fault) {
    reject("cannot read the array {}: {}", quoted_path(path), fault.what());
  }
}

std::string npy_header(DType dtype, const Shape& shape) {
  std::string fields =
      formatted("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}", size_of(dtype) == 1 ? '|' : '<',
                type_code(dtype), joined(shape), shape.size() == 1 ? "," : "");
  constexpr size_t kPrefixSize = 10;
  fields.resize(round_up(kPrefixSize + fields.size() + 1, 64) - kPrefixSize - 1, ' ');
  fields += '\n';
  if (fields.size() > UINT16_MAX) reject("a .npy file cannot hold {} axes", shape.size());
  const std::string version_and_size = {1, 0, static_cast<char>(fields.size()), static_cast<char>(fields.size() >> 8)};
  return std::string(kMagic) + version_and_size + fields;
}

}  // namespace camber
