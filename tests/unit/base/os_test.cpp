// What both forms of base/os promise.
#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "base/os/cores.h"
#include "base/os/file_system.h"
#include "base/os/pages.h"
#include "base/os/process.h"
#include "base/os/threads.h"
#include "failure.h"

namespace camber {
namespace {

std::string long_text() {
  std::string text;
  for (int line = 0; line < 30'000; ++line) text += formatted("{}\n", line);
  return text;
}

Descriptor anonymous_file_of(std::string_view text) {
  Descriptor file = anonymous_file("test");
  EXPECT_TRUE(file.write(bytes_of(text)));
  return file;
}

TEST(FileSystem, ReopensAFileFromItsStartAndLeavesItsPosition) {
  const Descriptor file = anonymous_file_of("abc");
  EXPECT_EQ(read_to_end(reopened(file)), "abc");
  ASSERT_TRUE(file.write(bytes_of("def")));
  EXPECT_EQ(read_to_end(reopened(file)), "abcdef");
}

TEST(FileSystem, CopiesTheStartOfAFileButNotPastItsEnd) {
  const std::string text = long_text();
  const Descriptor from = anonymous_file_of(text);
  const Descriptor to = anonymous_file_of("first ");
  ASSERT_TRUE(copy_start(from, 100'001, to));
  EXPECT_EQ(read_to_end(reopened(to)), "first " + text.substr(0, 100'001));
  EXPECT_FALSE(copy_start(from, text.size() + 1, to));
}

TEST(FileSystem, AppendsToAFileThatIsNamedByItsDescriptor) {
  const TemporaryFolder folder;
  const Descriptor file(open((folder.path() / "log").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  ASSERT_TRUE(file.write(bytes_of("old ")));
  write_file(formatted("/dev/fd/{}", file.number()), bytes_of("new"));
  EXPECT_EQ(map_file(folder.path() / "log").text(), "old new");
}

TEST(Process, GivesEachChildTheWholeOfAFile) {
  const std::string text = long_text();
  const Descriptor input = anonymous_file_of(text);
  StreamingProcess first({"cat"}, input);
  StreamingProcess second({"sh", "-c", "echo early >&2; cat"}, input);
  EXPECT_EQ(read_to_end(second.output()), text);
  EXPECT_EQ(read_to_end(first.output()), text);
  EXPECT_EQ(second.errors_so_far(), "early\n");
  EXPECT_EQ(second.finish().output, "early\n");
}

TEST(Process, KeepsItsPipesFromChildren) {
  const Pipe pipe = make_pipe();
  EXPECT_EQ(fcntl(pipe.reading.number(), F_GETFD), FD_CLOEXEC);
  EXPECT_EQ(fcntl(pipe.writing.number(), F_GETFD), FD_CLOEXEC);
}

TEST(Threads, TakeTurnsWithoutLosingAWakeUp) {
  constexpr int kTurns = 2000;
  std::atomic<uint32_t> whose = 0;
  int count = 0;
  const auto play = [&](uint32_t player) {
    for (int turn = 0; turn < kTurns; ++turn) {
      sleep_while(whose, 1 - player);
      EXPECT_EQ(count++, 2 * turn + static_cast<int>(player));
      whose = 1 - player;
      wake_sleeper(whose);
    }
  };
  std::thread other = start_worker([&] { play(1); });
  play(0);
  other.join();
  EXPECT_EQ(count, 2 * kTurns);
  EXPECT_GE(usable_cores(), 1U);
}

TEST(Pages, CountTowardsThePeakInBytes) {
  constexpr size_t kSize = size_t{64} << 20;
  const Pages pages(kSize);
  fault_in({pages.data(), kSize});
  EXPECT_THAT(peak_resident_bytes(), testing::AllOf(testing::Ge(kSize * 3 / 4), testing::Lt(kSize * 512)));
}

}  // namespace
}  // namespace camber
