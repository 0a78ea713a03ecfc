#include "io/arrays/zip_reader.h"
#include "target.h"

void camber::fuzz::parse(std::string_view bytes) {
  for (const ZipMember& member : zip_members(bytes)) {
    ensure(member.unpack().size() == member.size, "a member has the size that the directory gives");
  }
}
