#include "artifact/reader.h"

#include <algorithm>

#include "artifact/kernel_abi.h"
#include "artifact/plan_check.h"
#include "artifact/plan_codec.h"
#include "base/foreign_files.h"
#include "base/running_fingerprint.h"
#include "base/version.h"

namespace camber {
namespace {

[[noreturn]] void reject_as_foreign(const std::string& name, std::span<const std::byte> head) {
  const std::string kind = describe_foreign_file(head).value_or(
      resembles_onnx(head) ? "an ONNX model; run camber compile on it first" : "another kind of file, or damaged");
  reject("{} is not a camber artifact: it is {}", in_quotes(name), kind);
}

}  // namespace

bool has_artifact_magic(std::span<const std::byte> bytes) {
  return bytes.size() >= kArtifactMagic.size() &&
         std::ranges::equal(bytes.first(kArtifactMagic.size()), bytes_of(kArtifactMagic));
}

bool is_meant_as_artifact(const Path& file) {
  const std::unique_ptr<ByteSource> source = open_byte_source(file);
  const SharedBytes head = source->read(0, std::min<uint64_t>(source->size(), sizeof(layout::Header)));
  return has_artifact_magic(head.span()) || file.extension() == ".camber";
}

Artifact::Artifact(std::unique_ptr<ByteSource> source, std::string name)
    : source_(std::move(source)), name_(std::move(name)) {
  read_header();
  read_index();
}

SharedBytes Artifact::section(uint32_t index) const {
  ensure(source_ != nullptr, "sections are read before the artifact is closed");
  const layout::SectionEntry& entry = sections_.at(index);
  std::optional<SharedBytes> bytes = source_->read_checked(entry.offset, entry.size, entry.checksum);
  if (!bytes) reject_as_damaged(formatted("section {} fails its checksum", index));
  return *std::move(bytes);
}

void Artifact::read_in_pieces(uint32_t index,
                              const std::function<void(uint64_t, std::span<const std::byte>)>& take) const {
  constexpr uint64_t kPieceBytes = uint64_t{8} << 20;
  ensure(source_ != nullptr, "sections are read before the artifact is closed");
  const layout::SectionEntry& entry = sections_.at(index);
  RunningFingerprint checksum;
  for (uint64_t offset = 0; offset < entry.size; offset += kPieceBytes) {
    const SharedBytes piece = source_->read(entry.offset + offset, std::min(kPieceBytes, entry.size - offset));
    checksum.add(piece.span());
    take(offset, piece.span());
  }
  if (checksum.result() != entry.checksum) reject_as_damaged(formatted("section {} fails its checksum", index));
}

void Artifact::verify_all_sections() const {
  for (uint32_t index = 0; index < sections_.size(); ++index) section(index);
}

void Artifact::read_header() {
  const uint64_t size = source_->size();
  const SharedBytes head = source_->read(0, std::min<uint64_t>(size, 256));
  if (!has_artifact_magic(head.span())) reject_as_foreign(name_, head.span());
  if (size < sizeof header_) reject_as_damaged(formatted("it is truncated to {} bytes", size));
  std::memcpy(&header_, head.data(), sizeof header_);

  if (header_.format_version > layout::kFormatVersion) {
    reject("{} has format version {}, but camber {} reads up to version {}; upgrade camber or compile the model again",
           in_quotes(name_), header_.format_version, version(), layout::kFormatVersion);
  }
  if (header_.checksum != header_.expected_checksum()) reject_as_damaged("its header fails its checksum");
  if (size < header_.file_size) {
    reject_as_damaged(formatted("it is truncated to {} of its {} bytes", size, header_.file_size));
  }
  if (size > header_.file_size) reject_as_damaged(formatted("{} bytes follow its end", size - header_.file_size));
}

void Artifact::read_index() {
  const uint64_t room = header_.file_size - sizeof header_;
  const uint64_t table_size = uint64_t{header_.section_count} * sizeof(layout::SectionEntry);
  if (table_size > room || header_.plan_size > room - table_size) reject_as_damaged("its plan lies outside it");
  const SharedBytes index = source_->read(sizeof header_, table_size + header_.plan_size);
  if (Fingerprint::of(index.span()) != header_.index_checksum) reject_as_damaged("its plan fails its checksum");

  sections_.resize(header_.section_count);
  std::ranges::copy(index.span().first(table_size), std::as_writable_bytes(std::span(sections_)).begin());
  check_placement(sizeof header_ + index.size());

  std::vector<uint64_t> section_sizes(sections_.size());
  std::ranges::transform(sections_, section_sizes.begin(), &layout::SectionEntry::size);
  try {
    plan_ = decode_plan(index.span().subspan(table_size));
    check_plan(plan_, section_sizes);
  } catch (const Error& fault) {
    reject_as_damaged(fault.what());
  }
}

void Artifact::check_placement(uint64_t index_end) const {
  uint64_t end = index_end;
  for (const layout::SectionEntry& entry : sections_) {
    if (entry.offset < end || entry.offset % abi::kAlignment != 0 || entry.offset > size() ||
        entry.size > size() - entry.offset) {
      reject_as_damaged("a section is misplaced");
    }
    const SharedBytes padding = source_->read(end, entry.offset - end);
    if (std::ranges::any_of(padding.span(), [](std::byte value) { return value != std::byte{0}; })) {
      reject_as_damaged("its padding is not zero");
    }
    end = entry.offset + entry.size;
  }
  if (end != size()) reject_as_damaged("its sections do not fill it");
}

void Artifact::reject_as_damaged(std::string_view cause) const {
  reject("{} is damaged: {}; copy or compile it again", in_quotes(name_), cause);
}

}  // namespace camber
