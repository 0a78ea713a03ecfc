// Recognising the files that users give by mistake, so that an error can say what they have.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace camber {

inline constexpr std::string_view kArtifactMagic = "\211CAMBER\n";

// What a file that starts with `bytes` is, and any cure, worded to follow "it is": "a zip or .npz archive". Gives
// nothing for an ONNX model, or for a file of no known kind.
std::optional<std::string> describe_foreign_file(std::span<const std::byte> bytes);

// ONNX has no magic number, so this is a guess from the first field, good for messages alone.
bool resembles_onnx(std::span<const std::byte> bytes);

}  // namespace camber
