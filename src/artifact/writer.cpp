#include "artifact/writer.h"

#include <algorithm>

#include "artifact/kernel_abi.h"
#include "artifact/layout.h"
#include "artifact/plan_check.h"
#include "artifact/plan_codec.h"
#include "base/foreign_files.h"

namespace camber {
namespace {

// A large section starts on a page boundary, whatever the system's page size.
uint64_t alignment_for(uint64_t section_size) { return section_size >= (1U << 20) ? 1U << 16 : abi::kAlignment; }

uint64_t size_of(const SectionPieces& pieces) {
  uint64_t size = 0;
  for (const SharedBytes& piece : pieces) size += piece.size();
  return size;
}

// Writes in aligned blocks of a huge page, so that the page cache can hold the file, and later map it, in such pages.
class BlockWriter {
 public:
  explicit BlockWriter(const Path& path) : file_(path) { block_.reserve(kBlockSize); }

  void write(std::span<const std::byte> bytes) {
    position_ += bytes.size();
    while (!bytes.empty()) {
      const auto part = bytes.first(std::min(bytes.size(), kBlockSize - block_.size()));
      block_.insert(block_.end(), part.begin(), part.end());
      bytes = bytes.subspan(part.size());
      if (block_.size() == kBlockSize) flush();
    }
  }

  void pad_to(uint64_t offset) { write(std::vector<std::byte>(offset - position_)); }

  void commit() {
    flush();
    file_.commit();
  }

 private:
  static constexpr size_t kBlockSize = size_t{2} << 20;

  void flush() {
    file_.write(block_);
    block_.clear();
  }

  AtomicFile file_;
  std::vector<std::byte> block_;
  uint64_t position_ = 0;
};

void ensure_valid(const Plan& plan, const std::vector<SectionPieces>& sections) {
  std::vector<uint64_t> sizes(sections.size());
  std::ranges::transform(sections, sizes.begin(), [](const SectionPieces& pieces) { return size_of(pieces); });
  try {
    check_plan(plan, sizes);
  } catch (const Error& fault) {
    fail(ErrorKind::Internal, "the compiler made an invalid plan: {}", fault.what());
  }
}

}  // namespace

void write_artifact(const Path& path, const Plan& plan, const std::vector<SectionPieces>& sections) {
  ensure_valid(plan, sections);
  const SharedBytes encoded_plan = encode_plan(plan);

  uint64_t end = sizeof(layout::Header) + sections.size() * sizeof(layout::SectionEntry) + encoded_plan.size();
  std::vector<layout::SectionEntry> entries;
  for (const SectionPieces& pieces : sections) {
    const uint64_t size = size_of(pieces);
    entries.push_back({round_up(end, alignment_for(size)), size, Fingerprint::of_joined(pieces)});
    end = entries.back().offset + size;
  }
  const std::array index = {SharedBytes::adopt(entries), encoded_plan};

  layout::Header header = {.format_version = layout::kFormatVersion,
                           .section_count = static_cast<uint32_t>(sections.size()),
                           .file_size = end,
                           .plan_size = encoded_plan.size(),
                           .index_checksum = Fingerprint::of_joined(index)};
  std::ranges::copy(kArtifactMagic, header.magic.begin());
  header.checksum = header.expected_checksum();

  BlockWriter file(path);
  file.write(std::as_bytes(std::span(&header, 1)));
  for (const SharedBytes& part : index) file.write(part.span());
  for (size_t section = 0; section < sections.size(); ++section) {
    file.pad_to(entries[section].offset);
    for (const SharedBytes& piece : sections[section]) file.write(piece.span());
  }
  file.commit();
}

}  // namespace camber
