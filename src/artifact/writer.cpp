#include "artifact/writer.h"

#include <algorithm>

#include "artifact/chunk_writer.h"
#include "artifact/kernel_abi.h"
#include "artifact/layout.h"
#include "artifact/plan_check.h"
#include "artifact/plan_codec.h"
#include "base/foreign_files.h"

namespace camber {
namespace {

// A large section starts on a page boundary, whatever the system's page size.
uint64_t alignment_for(uint64_t section_size) { return section_size >= (1U << 20) ? 1U << 16 : abi::kAlignment; }

void ensure_valid(const Plan& plan, const std::vector<SectionPieces>& sections) {
  std::vector<uint64_t> sizes(sections.size());
  std::ranges::transform(sections, sizes.begin(), [](const SectionPieces& pieces) { return total_size(pieces); });
  try {
    check_plan(plan, sizes);
  } catch (const Error& fault) {
    fail(ErrorKind::Internal, "the compiler made an invalid plan: {}", fault.what());
  }
}

Plan with_stored_abi(Plan plan) {
  for (Variant& variant : plan.variants) {
    const bool is_static = plan.interface.sizes.empty() && variant.loops.empty();
    if (variant.abi_version == abi::kVersion && !is_static) variant.abi_version = abi::kVersionWithSizes;
  }
  return plan;
}

}  // namespace

void write_artifact(const Path& path, const Plan& plan, const std::vector<SectionPieces>& sections,
                    std::optional<size_t> chunks) {
  ensure_valid(plan, sections);
  const SharedBytes encoded_plan = encode_plan(with_stored_abi(plan));

  uint64_t end = sizeof(layout::Header) + sections.size() * sizeof(layout::SectionEntry) + encoded_plan.size();
  std::vector<layout::SectionEntry> entries;
  for (const SectionPieces& pieces : sections) {
    const uint64_t size = total_size(pieces);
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

  std::vector file = {SharedBytes::adopt(std::array{header}), index[0], index[1]};
  uint64_t position = total_size(file);
  for (size_t section = 0; section < sections.size(); ++section) {
    file.push_back(SharedBytes::adopt(std::vector<std::byte>(entries[section].offset - position)));
    file.insert(file.end(), sections[section].begin(), sections[section].end());
    position = entries[section].offset + entries[section].size;
  }
  chunks ? write_chunks(path, file, *chunks) : write_plain(path, file);
}

}  // namespace camber
