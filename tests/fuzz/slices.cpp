#include "compiler/onnx/slices.h"

#include <openssl/evp.h>

#include "target.h"

// The input is the pickle itself, since few mutations of its base64 would decode.
void camber::fuzz::parse(std::string_view bytes) {
  std::string encoded(2 * bytes.size() + 8, '\0');
  encoded.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                                 reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size())));
  constexpr int64_t kLength = 100;
  for (const OutputSlice& slice : onnx::output_slices_of({{"output_slices", encoded}}, kLength)) {
    ensure(0 <= slice.start && slice.start <= slice.stop && slice.stop <= kLength, "a slice lies inside its axis");
  }
  onnx::output_slices_of({{"output_slices", encoded}}, std::nullopt);
  onnx::output_slices_of({{"output_slices", std::string(bytes)}}, kLength);
}
