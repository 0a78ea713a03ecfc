#include <charconv>

#include "artifact/chunk_writer.h"
#include "artifact/chunks.h"
#include "cli/commands.h"
#include "cli/console.h"

namespace camber::cli {
namespace {

uint64_t parse_size(const std::string& text) {
  uint64_t size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (error != std::errc() || end != text.data() + text.size() || size == 0) {
    reject("--size takes a positive number of bytes, not {}", in_quotes(text));
  }
  return size;
}

class Chunk final : public Command {
 public:
  std::vector<Option> options() override {
    return {{"FILE", "", &file_, "The file to replace with chunks", Use::Required},
            {"--size", "BYTES", &size_, "Of each chunk but the last (default 47185920, which is 45 MiB)"}};
  }

  ExitStatus run() override {
    const uint64_t size = size_ ? parse_size(*size_) : kChunkSize;
    const std::vector<SharedBytes> pieces = map_parts(file_);
    const size_t count = chunks_needed(total_size(pieces), size);
    if (count > kMostChunks) reject("--size {} would make {} chunks, and {} is the most", size, count, kMostChunks);
    write_chunks(file_, pieces, count, size);
    return ExitStatus::Success;
  }

 private:
  Path file_;
  std::optional<std::string> size_;
};

class Unchunk final : public Command {
 public:
  std::vector<Option> options() override {
    return {{"FILE", "", &file_, "The file that the chunks make up, without their suffix", Use::Required}};
  }

  ExitStatus run() override {
    const std::vector<SharedBytes> pieces = map_parts(file_);
    if (!chunked_name(file_)) {
      note(formatted("{} is already a plain file", quoted_path(file_)));
      return ExitStatus::Success;
    }
    write_plain(file_, pieces);
    return ExitStatus::Success;
  }

 private:
  Path file_;
};

}  // namespace

std::unique_ptr<Command> chunk_command() { return std::make_unique<Chunk>(); }
std::unique_ptr<Command> unchunk_command() { return std::make_unique<Unchunk>(); }

}  // namespace camber::cli
