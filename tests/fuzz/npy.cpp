#include "io/arrays/npy.h"

#include "target.h"

void camber::fuzz::parse(std::string_view bytes) {
  const Tensor tensor = parse_npy(SharedBytes::adopt(std::vector(bytes.begin(), bytes.end())));
  const std::string written = npy_header(tensor.dtype(), tensor.shape()).append(tensor.bytes().text());
  ensure(parse_npy(SharedBytes::adopt(written)).bytes().text() == tensor.bytes().text(),
         "an array survives being written");
}
