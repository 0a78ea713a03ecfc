#include "compiler/onnx/import.h"
#include "target.h"

void camber::fuzz::parse(std::string_view bytes) {
  import_onnx(as_file(bytes), {}, [](const std::string&) {});
}
