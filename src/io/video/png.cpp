#include "io/video/png.h"

#include <zlib.h>

#include <new>
#include <string>

namespace camber {
namespace {

constexpr size_t kLongestChunk = size_t{1} << 20;

const Bytef* unsigned_bytes(std::string_view text) { return reinterpret_cast<const Bytef*>(text.data()); }

std::string big_endian(uint32_t number) {
  return {static_cast<char>(number >> 24), static_cast<char>(number >> 16), static_cast<char>(number >> 8),
          static_cast<char>(number)};
}

std::string chunk(std::string_view type, std::string_view data) {
  const std::string body = std::string(type).append(data);
  return big_endian(data.size()) + body + big_endian(crc32(0, unsigned_bytes(body), body.size()));
}

// Each row starts with the number of its filter: 1 takes each byte's difference from the pixel on its left.
std::string compressed_rows(std::span<const uint8_t> rgb, size_t row_bytes) {
  std::string rows;
  for (size_t start = 0; start < rgb.size(); start += row_bytes) {
    rows += '\1';
    for (size_t i = 0; i < row_bytes; ++i) rows += static_cast<char>(rgb[start + i] - (i < 3 ? 0 : rgb[start + i - 3]));
  }
  uLongf length = compressBound(rows.size());
  std::string packed(length, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &length, unsigned_bytes(rows), rows.size()) != Z_OK) {
    throw std::bad_alloc();
  }
  packed.resize(length);
  return packed;
}

}  // namespace

std::string png_of(ImageSize size, std::span<const uint8_t> rgb) {
  const std::string eight_bit_rgb = {8, 2, 0, 0, 0};
  const std::string data = compressed_rows(rgb, 3 * size.width);
  std::string png =
      "\x89PNG\r\n\x1a\n" + chunk("IHDR", big_endian(size.width) + big_endian(size.height) + eight_bit_rgb);
  for (size_t start = 0; start < data.size(); start += kLongestChunk) {
    png += chunk("IDAT", std::string_view(data).substr(start, kLongestChunk));
  }
  return png + chunk("IEND", "");
}

void write_png(const Path& path, ImageSize size, std::span<const uint8_t> rgb) {
  write_file(path, bytes_of(png_of(size, rgb)));
}

}  // namespace camber
