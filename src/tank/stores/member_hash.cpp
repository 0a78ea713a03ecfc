#include "tank/stores/member_hash.h"

namespace camber::tank {

std::string hash_of_members(const Cache& cache, std::span<const Member> members, const char* algorithm) {
  int64_t total = 0;
  for (const Member& member : members) total += static_cast<int64_t>(member.digest.size);
  Hasher hasher(algorithm);
  int64_t done = 0;
  const auto add = [&](std::span<const std::byte> block) {
    hasher.add(block);
    done += std::ssize(block);
    cache.observer().progress("check", done, total);
  };
  for (const Member& member : members) {
    const Path path = cache.object_path(member.digest.sha256);
    const Descriptor file = open_regular_file(path);
    if (!file || !read_range(file, 0, member.digest.size, add)) {
      fail(ErrorKind::Environment, "cannot read {}: {}", quoted_path(path), errno_text());
    }
  }
  return hasher.finish();
}

}  // namespace camber::tank
