#include "runtime/cpu/kernel_library.h"

#include <cstring>

#include "base/files.h"
#include "failure.h"

namespace camber::cpu {
namespace {

using testing::ElementsAre;

std::string linked_kernels() { return std::string(map_file(LINKED_KERNELS).text()); }

template <class Record>
Record& record_at(std::string& file, uint64_t offset) {
  return *reinterpret_cast<Record*>(&file.at(offset));
}

std::span<elf::Segment> segments_of(std::string& file) {
  const auto& header = record_at<elf::Header>(file, 0);
  return {&record_at<elf::Segment>(file, header.segments_offset), header.segment_count};
}

elf::Relocation& first_relocation_of(std::string& file) {
  const auto dynamic = std::ranges::find(segments_of(file), elf::Segment::kDynamic, &elf::Segment::type);
  const auto* entry = &record_at<elf::Dynamic>(file, dynamic->offset);
  while (entry->tag != elf::Dynamic::Tag::Relocations) ++entry;
  return record_at<elf::Relocation>(file, entry->value);  // in the first segment, addresses are offsets
}

TEST(KernelLibraries, RunFromConstructorToDestructorWithVariablesOfTheirOwn) {
  long first_result = 0;
  long second_result = 0;
  {
    const KernelLibrary first(linked_kernels());
    const KernelLibrary second(linked_kernels());
    first.find("add_number")(nullptr, 0, &first_result);
    first.find("add_number")(nullptr, 1, &first_result);
    second.find("add_number")(nullptr, 1, &second_result);
    EXPECT_EQ(first_result, 1042);
    EXPECT_EQ(second_result, 1035);
    EXPECT_EQ(first.find("strtol"), nullptr);
    EXPECT_EQ(first.find("camber_leaves_x18"), nullptr);
  }
  EXPECT_EQ(first_result, -1042);
  EXPECT_EQ(second_result, -1035);
}

TEST(KernelLibraries, KeepTheirCodeFromBeingWritten) {
  const KernelLibrary library(linked_kernels());
  EXPECT_DEATH(*reinterpret_cast<volatile char*>(library.find("add_number")) = 0, "");
}

TEST(KernelLibraries, MustLeaveX18AloneWhereItIsReserved) {
  EXPECT_NE(KernelLibrary(linked_kernels(), true).find("add_number"), nullptr);
  const SharedBytes unmarked = map_file(TEST_KERNELS);
  EXPECT_NE(KernelLibrary(unmarked.text(), false).find("add"), nullptr);
  EXPECT_THAT([&] { KernelLibrary(unmarked.text(), true); }, fails_with(ErrorKind::Environment, "x18"));
}

TEST(KernelLibraries, NameAMissingImport) {
  std::string file = linked_kernels();
  file.replace(file.find("strtol"), 6, "strtoz");
  EXPECT_THAT([&] { KernelLibrary{file}; }, fails_with(ErrorKind::Environment, "strtoz"));
}

TEST(KernelLibraries, RefuseWhatTheyCannotLoadRightly) {
  const auto load_after = [](const auto& change) {
    return [change] {
      std::string file = linked_kernels();
      change(file);
      const KernelLibrary library(file);
    };
  };
  EXPECT_THAT(load_after([](auto& file) { file.resize(file.size() / 2); }), is_rejected("cut short"));
  EXPECT_THAT(load_after([](auto& file) { file[4] = 1; }), is_rejected("not a 64-bit ELF"));
  EXPECT_THAT(load_after([](auto& file) { file[18] = 40; }), is_rejected("another kind of processor"));
  EXPECT_THAT(load_after([](auto& file) { segments_of(file).back().type = elf::Segment::kThreadLocal; }),
              is_rejected("thread-local"));
  EXPECT_THAT(load_after([](auto& file) { first_relocation_of(file).type = 37; }), is_rejected("of type 37"));
  EXPECT_THAT(load_after([](auto& file) { first_relocation_of(file).address = 8; }), is_rejected("read-only"));
  EXPECT_THAT(load_after([](auto& file) { first_relocation_of(file).address = -4; }), is_rejected("outside"));
}

TEST(ElfImages, GiveEachPageOneAccessAtAnyPageSize) {
  std::string file = linked_kernels();
  const std::span segments = segments_of(file);
  const elf::Segment dynamic = *std::ranges::find(segments, elf::Segment::kDynamic, &elf::Segment::type);
  std::ranges::fill(segments, elf::Segment{});
  const auto loaded = [](uint32_t flags, uint64_t address, uint64_t size) {
    return elf::Segment{.type = elf::Segment::kLoaded, .flags = flags, .address = address, .memory_size = size};
  };
  segments[0] = dynamic;
  segments[1] = loaded(0, 0, 0x100);
  segments[2] = loaded(elf::Segment::kExecutable, 0x1100, 0x1000);
  segments[3] = loaded(elf::Segment::kWritable, 0x4100, 0x1000);
  segments[4] = {.type = elf::Segment::kReadOnlyOnceRelocated, .address = 0x4100, .memory_size = 0xf00};
  const ElfImage image(file, elf::kThisMachine);
  using enum PageAccess;
  EXPECT_THAT(image.access_by_page(4096), ElementsAre(Read, Execute, Execute, None, Read, Write));
  EXPECT_THAT(image.access_by_page(16384), ElementsAre(Execute, Write));
  EXPECT_THAT([&] { image.access_by_page(65536); }, is_rejected("share a page of 65536 bytes"));
}

}  // namespace
}  // namespace camber::cpu
