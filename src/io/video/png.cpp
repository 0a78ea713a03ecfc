#include "io/video/png.h"

#include <png.h>

namespace camber {

std::string png_of(ImageSize size, std::span<const uint8_t> rgb) {
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = static_cast<png_uint_32>(size.width),
                     .height = static_cast<png_uint_32>(size.height),
                     .format = PNG_FORMAT_RGB};
  png_alloc_size_t length = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string png(length, '\0');
  if (png_image_write_to_memory(&image, png.data(), &length, 0, rgb.data(), 0, nullptr) == 0) {
    fail(ErrorKind::Environment, "cannot make a PNG picture: {}", std::string_view(image.message));
  }
  return png.substr(0, length);
}

void write_png(const Path& path, ImageSize size, std::span<const uint8_t> rgb) {
  write_file(path, bytes_of(png_of(size, rgb)));
}

}  // namespace camber
