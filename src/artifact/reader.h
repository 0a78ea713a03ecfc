// Reading an artifact. Nothing here executes its code, and nothing is handed out before it has been verified.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "artifact/byte_source.h"
#include "artifact/layout.h"
#include "artifact/plan.h"

namespace camber {

// Whether a file that starts with `bytes` claims to be an artifact.
bool has_artifact_magic(std::span<const std::byte> bytes);

// By its first bytes or by its name, so that a damaged artifact is not taken for another kind of file.
bool is_meant_as_artifact(const Path& file);

class Artifact {
 public:
  // Verifies everything but the contents of the sections. A wrong or damaged file is bad input.
  explicit Artifact(const Path& path, Reading reading = Reading::Mapped)
      : Artifact(open_byte_source(path, reading), path.string()) {}
  Artifact(std::unique_ptr<ByteSource> source, std::string name);

  const std::string& name() const { return name_; }  // for messages
  uint32_t format_version() const { return header_.format_version; }
  uint64_t size() const { return header_.file_size; }
  const Plan& plan() const { return plan_; }

  // Reads and verifies the section at each call. The bytes may outlive the artifact.
  SharedBytes section(uint32_t index) const;
  void verify_all_sections() const;

  // For a copy elsewhere, without the whole section in memory. The verdict comes last, so nothing may use the pieces
  // until this has returned.
  void read_in_pieces(uint32_t index,
                      const std::function<void(uint64_t offset, std::span<const std::byte>)>& take) const;

  // Lets go of the file. The plan stays, but no more sections can be read.
  void close() { source_.reset(); }

 private:
  void read_header();
  void read_index();
  void check_placement(uint64_t index_end) const;
  [[noreturn]] void reject_as_damaged(std::string_view cause) const;

  std::unique_ptr<ByteSource> source_;
  std::string name_;
  layout::Header header_;
  std::vector<layout::SectionEntry> sections_;
  Plan plan_;
};

}  // namespace camber
