#include <fcntl.h>
#include <unistd.h>

#include <sys/stat.h>
#include <random>

#include "base/fingerprint.h"
#include "base/foreign_files.h"
#include "base/os/process.h"
#include "failure.h"

namespace camber {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Optional;

class Files : public testing::Test {
 protected:
  Path at(const std::string& name) const { return folder_.path() / name; }
  std::string read(const std::string& name) const { return std::string(map_file(at(name)).text()); }
  void write(const std::string& name, std::string_view text) const { write_file(at(name), bytes_of(text)); }
  auto count() const { return std::distance(fs::directory_iterator(folder_.path()), {}); }

 private:
  TemporaryFolder folder_;
};

TEST_F(Files, AnUncommittedDraftLeavesOnlyTheEarlierFile) {
  write("out", "old");
  AtomicFile(at("out")).write("new");
  EXPECT_EQ(read("out"), "old");
  EXPECT_EQ(count(), 1);
}

TEST_F(Files, ReplacingKeepsThePermissions) {
  write("out", "old");
  fs::permissions(at("out"), fs::perms::owner_read | fs::perms::owner_write);
  write("out", "new");
  EXPECT_EQ(read("out"), "new");
  EXPECT_EQ(fs::status(at("out")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Files, LinksAreFollowedEvenToNothing) {
  fs::create_symlink("real", at("inner"));
  fs::create_symlink("inner", at("outer"));
  write("outer", "text");
  EXPECT_TRUE(fs::is_symlink(at("outer")));
  EXPECT_EQ(read("real"), "text");
}

TEST_F(Files, APipeIsWrittenAndNotReplaced) {
  ASSERT_EQ(mkfifo(at("pipe").c_str(), 0600), 0);
  const Descriptor reader(open(at("pipe").c_str(), O_RDONLY | O_NONBLOCK));
  write("pipe", "text");
  std::string received(4, ' ');
  EXPECT_EQ(::read(reader.number(), received.data(), 4), 4);
  EXPECT_EQ(received, "text");
  EXPECT_TRUE(fs::is_fifo(at("pipe")));
}

TEST_F(Files, AStaleDraftIsLeftAlone) {
  const std::string stale = formatted(".camber-{}-0.tmp", getpid());
  write("draft", "stale");
  fs::rename(at("draft"), at(stale));
  write("out", "new");
  EXPECT_EQ(read("out"), "new");
  EXPECT_EQ(read(stale), "stale");
}

TEST_F(Files, BadOutputPathsAreNamed) {
  fs::create_directory(at("folder"));
  fs::create_symlink("loop", at("loop"));
  write("in", "text");
  fs::create_hard_link(at("in"), at("alias"));
  EXPECT_THAT([&] { write("folder", ""); }, is_rejected("it is a directory"));
  EXPECT_THAT([&] { write("absent/out", ""); }, is_rejected("does not exist"));
  EXPECT_THAT([&] { write("loop", ""); }, is_rejected("cannot write"));
  EXPECT_THAT([&] { check_output_path(at("alias"), std::array{at("in")}); }, is_rejected("overwrite the input"));
}

TEST(Process, GivesOutputAndOutcome) {
  EXPECT_EQ(run_process({"printf", "%s|", "a b", "$HOME"}).output, "a b|$HOME|");
  EXPECT_TRUE(run_process({"cat"}).succeeded);
  const ProcessResult failed = run_process({"sh", "-c", "echo out; echo err >&2; exit 3"});
  EXPECT_FALSE(failed.succeeded);
  EXPECT_EQ(failed.output, "out\nerr\n");
  EXPECT_EQ(run_process({"sh", "-c", "kill -9 $$"}).output, "ended by signal 9\n");
  EXPECT_EQ(run_process({"head", "-c", "1000000", "/dev/zero"}).output.size(), 1000000U);
}

TEST(Process, NamesAMissingProgram) {
  EXPECT_TRUE(find_program("sh"));
  EXPECT_FALSE(find_program("camber-absent"));
  EXPECT_FALSE(find_program("/"));
  EXPECT_THAT([] { run_process({"camber-absent"}); }, fails_with(ErrorKind::Environment, "'camber-absent'"));
}

TEST(ForeignFiles, AreNamed) {
  const auto describe = [](std::string_view text) { return describe_foreign_file(bytes_of(text)); };
  EXPECT_THAT(describe(""), Optional(HasSubstr("empty")));
  EXPECT_THAT(describe("version https://git-lfs.github.com/spec/v1\n"), Optional(HasSubstr("git lfs pull")));
  EXPECT_THAT(describe("\xef\xbb\xbf\n<!DOCTYPE HTML>"), Optional(HasSubstr("HTML")));
  EXPECT_THAT(describe("\x80\x04\x95"), Optional(HasSubstr("pickle")));
  EXPECT_THAT(describe("....TFL3"), Optional(HasSubstr("TFLite")));
  EXPECT_FALSE(describe("\x08\x07\x12\x04TFL3"));  // an ONNX file, whatever its producer's name
}

TEST(Fingerprint, IsXxh3AtEveryVectorWidth) {
  EXPECT_EQ(Fingerprint::of({}).hex(), "99aa06d3014798d86001c324468d497f");
  std::mt19937 generator(1);
  std::vector<uint32_t> words(5000);
  for (uint32_t& word : words) word = generator();
  const SharedBytes bytes = SharedBytes::adopt(words);
  for (const size_t size : {3, 1023, 1024, 19999}) {
    const std::array pieces = {bytes.slice(1, 2), SharedBytes(), bytes.slice(3, size - 2)};
    EXPECT_EQ(Fingerprint::of(bytes.slice(1, size).span()), Fingerprint::of_joined(pieces)) << size;
  }
}

TEST(Format, EscapesAllButPlainText) {
  EXPECT_EQ(printable("é\033[2J\xff\xc2\x9b"), "é\\x1b[2J\\xff\\xc2\\x9b");
  EXPECT_TRUE(is_utf8("aé€😀"));
  for (const char* text : {"\xc0\x80", "\xed\xa0\x80", "\xe2\x82", "\xf4\x90\x80\x80"}) EXPECT_FALSE(is_utf8(text));
}

}  // namespace
}  // namespace camber
