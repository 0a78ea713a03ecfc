#include <cstring>

#include "artifact/reader.h"
#include "target.h"

namespace camber::fuzz {
namespace {

// A mutation would otherwise never get past the checksums.
void reseal(std::string& file) {
  layout::Header header;
  if (file.size() < sizeof header) return;
  std::memcpy(&header, file.data(), sizeof header);
  const uint64_t index_size = uint64_t{header.section_count} * sizeof(layout::SectionEntry) + header.plan_size;
  header.index_checksum = Fingerprint::of(bytes_of(std::string_view(file).substr(sizeof header, index_size)));
  header.checksum = header.expected_checksum();
  std::memcpy(file.data(), &header, sizeof header);
}

}  // namespace

void parse(std::string_view bytes) {
  std::string file(bytes);
  reseal(file);
  Artifact(as_file(file)).verify_all_sections();
}

}  // namespace camber::fuzz
