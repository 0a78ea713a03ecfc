#include "tank/partial_file.h"

#include <gtest/gtest.h>

#include <fstream>
#include <random>

#include "tank/disk.h"

namespace camber::tank {
namespace {

class PartialFiles : public testing::Test {
 protected:
  PartialFiles() {
    for (char& byte : content_) byte = static_cast<char>(random_());
  }

  void write(PartialFile& file, uint64_t start, uint64_t stop) const {
    file.write(start, bytes_of(content_).subspan(start, stop - start));
  }

  void fill_gaps(PartialFile& file) const {
    for (ByteRange gap = file.gap_from(0); gap.start < content_.size(); gap = file.gap_from(0)) {
      write(file, gap.start, std::min<uint64_t>(gap.stop, content_.size()));
    }
  }

  // As a power cut may leave a file: shorter, or with a stretch that never reached the disk.
  void harm(const Path& path) {
    const uint64_t place = random_() % file_size(path);
    if (random_() % 2 == 0) return resize_file(path, place);
    std::fstream(path, std::ios::in | std::ios::out).seekp(place) << std::string(random_() % 100 + 1, '\0');
  }

  std::mt19937 random_{7};
  std::string content_ = std::string(10'000, '\0');
  TemporaryFolder folder_;
  Path path_ = folder_.path() / "file";
};

TEST_F(PartialFiles, KeepPiecesBetweenRuns) {
  {
    PartialFile file(path_);
    file.restart("it");
    write(file, 5000, 6000);
    write(file, 0, 100);
    write(file, 5500, 7000);
  }
  PartialFile file(path_);
  EXPECT_EQ(file.identity(), "it");
  EXPECT_EQ(file.held(), 2100);
  EXPECT_EQ(file.gap_from(0).start, 100);
  EXPECT_EQ(file.gap_from(0).stop, 5000);
  EXPECT_EQ(file.gap_from(5000).start, 7000);
}

TEST_F(PartialFiles, DropOnlyWhatAPowerCutHarmed) {
  uint64_t kept = 0;
  for (int trial = 0; trial < 40; ++trial) {
    for (int run = 0; run < 2; ++run) {
      {
        PartialFile file(path_);
        for (int piece = 0; piece < 10; ++piece) {
          const uint64_t start = random_() % 9000;
          write(file, start, start + 1 + random_() % 999);
        }
      }
      harm(random_() % 2 == 0 ? path_ : Path(path_.string() + ".pieces"));
    }
    PartialFile file(path_);
    kept += file.held();
    fill_gaps(file);
    ASSERT_EQ(file.finish(), (Digest{content_.size(), sha256_of(content_)}));
    ASSERT_EQ(read_small_file(path_), content_);
    file.discard();
  }
  EXPECT_GT(kept, 40 * 2000);
}

TEST(Names, CannotLeadOutOfAFolder) {
  for (const char* name : {"a", "a/b.onnx", "..a", "é ü"}) EXPECT_TRUE(is_safe_name(name)) << name;
  for (const char* name : {"", "/a", "a/", "a//b", ".", "..", "a/../b", "a\n", "\xff"}) {
    EXPECT_FALSE(is_safe_name(name)) << name;
  }
}

}  // namespace
}  // namespace camber::tank
