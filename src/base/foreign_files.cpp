#include "base/foreign_files.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text_decoder.h"

namespace camber {
namespace {

struct Signature {
  size_t offset;
  std::string_view magic;
  const char* description;
};

constexpr auto kSignatures = std::to_array<Signature>({
    {0, kArtifactMagic, "a compiled camber artifact"},
    {0, "PK\3\4", "a zip or .npz archive"},
    {0, "PK\5\6", "a zip or .npz archive"},
    {0, "\223NUMPY", "a NumPy .npy array"},
    {0, "\37\213\10", "a gzip archive; unpack it first"},
    {0, "\177ELF", "a native program or library"},
    {4, "TFL3", "a TFLite file; convert it to ONNX first"},
    {4, "ftyp", "an MP4 video"},
});

std::string_view head_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), std::min<size_t>(bytes.size(), 256)};
}

// In lower case, without a byte-order mark or leading space.
std::string normalised_text(std::string_view head) {
  std::string text = decoded_text(head).value_or("");
  text.erase(0, text.find_first_not_of(" \t\r\n"));
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

// Pickles of protocols 2 to 5 open with the PROTO opcode and their number.
bool is_pickle(std::string_view head) { return head.size() > 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5; }

}  // namespace

std::optional<std::string> describe_foreign_file(std::span<const std::byte> bytes) {
  if (bytes.empty()) return "an empty file; fetch or make it again";
  if (resembles_onnx(bytes)) return std::nullopt;
  const std::string_view head = head_of(bytes);
  for (const auto& [offset, magic, description] : kSignatures) {
    if (head.size() > offset && head.substr(offset).starts_with(magic)) return description;
  }
  if (is_pickle(head)) return "a tinygrad pickle, or another Python one; use the ONNX file that it was made from";
  const std::string text = normalised_text(head);
  if (text.starts_with("version https://git-lfs")) return "a Git LFS pointer; run git lfs pull to fetch the real file";
  if (text.starts_with("<!doctype html") || text.starts_with("<html")) {
    return "an HTML page; download the raw file instead";
  }
  return std::nullopt;
}

bool resembles_onnx(std::span<const std::byte> bytes) {
  // Field 1, ir_version, is a small number.
  const std::string_view head = head_of(bytes);
  return head.size() > 2 && head[0] == '\10' && head[1] > 0 && head[1] < 32;
}

}  // namespace camber
