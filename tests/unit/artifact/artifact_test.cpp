#include <functional>

#include "artifact/kernel_abi.h"
#include "artifact/plan_check.h"
#include "artifact/plan_codec.h"
#include "artifact/reader.h"
#include "artifact/writer.h"
#include "failure.h"

namespace camber {
namespace {

SharedBytes text_bytes(std::string text) { return SharedBytes::adopt(std::move(text)); }

Plan full_plan() {
  Plan plan = {.compiler_version = "1.2.3"};
  plan.interface = {.inputs = {{"x", DType::F32, {4}, DType::F16}},
                    .outputs = {{std::string("y\0\xff", 3), DType::F32, {1, 4}}},
                    .states = {{"s", DType::I64, {2}, DType::I64}},
                    .metadata = {{"key", "value"}},
                    .output_slices = {{"head", 1, 4}},
                    .pipeline = Pipeline::Driving};
  plan.sources = {{"m.onnx", "abc", {{"a", "b"}}}};
  plan.options = {true,         {{"x", {4}}}, {{"x", {1}}}, {{"k", Tensor::of<int32_t>(DType::I32, {2}, {7, 8})}},
                  {{"s", "t"}}, {{"u", "v"}}};
  const std::vector<Range> ranges = {{Space::Input, 0, 0, 16},     {Space::Output, 0, 0, 16, true},
                                     {Space::State, 0, 8, 8},      {Space::NextState, 0, 0, 16, true},
                                     {Space::Constant, 1, 64, 36}, {Space::Arena, 0, 64, 64, true}};
  plan.variants = {{"aarch64",
                    Precision::Fast,
                    abi::kVersion,
                    "clang",
                    {{CodeFormat::Elf, 0}},
                    {{"k0", 32}},
                    {{0, {2, 3, 4}, {5, 6, 7}, ranges, "label", 99}},
                    {},
                    128}};
  return plan;
}

constexpr std::array<uint64_t, 3> kSectionSizes = {4, 100, 0};

class StringSource final : public ByteSource {
 public:
  explicit StringSource(std::string text) : bytes_(text_bytes(std::move(text))) {}
  uint64_t size() const override { return bytes_.size(); }
  SharedBytes read(uint64_t offset, uint64_t length) const override { return bytes_.slice(offset, length); }

 private:
  SharedBytes bytes_;
};

std::string written(const Plan& plan, size_t weights = 100) {
  const TemporaryFolder folder;
  write_artifact(folder.path() / "a", plan,
                 {{text_bytes("co"), text_bytes("de")}, {text_bytes(std::string(weights, 'w'))}, {}});
  return std::string(map_file(folder.path() / "a").text());
}

Artifact verified(std::string bytes) {
  Artifact artifact(std::make_unique<StringSource>(std::move(bytes)), "a.camber");
  artifact.verify_all_sections();
  return artifact;
}

TEST(Artifact, GivesBackWhatWasWritten) {
  const Artifact artifact = verified(written(full_plan()));
  const Plan& plan = artifact.plan();
  EXPECT_EQ(encode_plan(plan).text(), encode_plan(full_plan()).text());
  EXPECT_EQ(plan.interface.outputs[0].name, std::string("y\0\xff", 3));
  EXPECT_EQ(plan.interface.inputs[0].declared_dtype, DType::F16);
  EXPECT_THAT(plan.options.bound.at("k").to_integers(), testing::ElementsAre(7, 8));
  EXPECT_THAT(plan.variants[0].launches[0].block, testing::ElementsAre(5, 6, 7));
  EXPECT_EQ(artifact.section(0).text(), "code");
  EXPECT_EQ(artifact.section(2).size(), 0U);
}

TEST(Artifact, PutsALargeSectionOnAPageBoundary) {
  const std::string bytes = written(full_plan(), 5'000'001);
  EXPECT_EQ(bytes.find("wwww"), 65536U);
  EXPECT_EQ(verified(bytes).section(1).size(), 5'000'001U);
}

TEST(Artifact, DetectsEveryFlippedByteAndEveryOtherLength) {
  const std::string good = written(full_plan());
  for (size_t offset = 0; offset < good.size(); ++offset) {
    std::string flipped = good;
    flipped[offset] = static_cast<char>(flipped[offset] ^ (1 << offset % 8));
    EXPECT_THAT([&] { verified(flipped); }, is_rejected("'a.camber'")) << offset;
    EXPECT_THAT([&] { verified(good.substr(0, offset)); }, is_rejected("'a.camber'")) << offset;
  }
  EXPECT_THAT([&] { verified(good + std::string(2, '\0')); }, is_rejected("2 bytes follow its end"));
}

TEST(Artifact, RefusesANewerFormatNamingBoth) {
  std::string bytes = written(full_plan());
  bytes[offsetof(layout::Header, format_version)] = 7;
  EXPECT_THAT([&] { verified(bytes); }, is_rejected("has format version 7"));
  EXPECT_THAT([&] { verified(bytes); }, is_rejected("up to version 1"));
}

// Past the checksums, only the plan's own checks stand between a wrong number and memory.
TEST(Plan, WithAnyByteChangedIsRejectedOrHarmless) {
  const std::string good(encode_plan(full_plan()).text());
  size_t rejected = 0;
  for (size_t offset = 0; offset < good.size(); ++offset) {
    std::string changed = good;
    changed[offset] = static_cast<char>(~changed[offset]);
    try {
      check_plan(decode_plan(bytes_of(changed)), kSectionSizes);
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::BadInput);
      ++rejected;
    }
  }
  EXPECT_GT(rejected, good.size() / 2);
}

TEST(Plan, EachFaultIsFound) {
  const auto range = [](Plan& plan, size_t index) -> Range& { return plan.variants[0].launches[0].ranges[index]; };
  const std::vector<std::pair<std::string, std::function<void(Plan&)>>> faults = {
      {"read-only", [&](Plan& plan) { range(plan, 0).written = true; }},
      {"read-only", [&](Plan& plan) { range(plan, 2).written = true; }},
      {"read-only", [&](Plan& plan) { range(plan, 4).written = true; }},
      {"outside a buffer", [&](Plan& plan) { range(plan, 4).size = 37; }},
      {"outside a buffer", [&](Plan& plan) { range(plan, 5).size = UINT64_MAX - 63; }},
      {"misaligned", [&](Plan& plan) { range(plan, 2).offset = 4; }},
      {"misaligned", [&](Plan& plan) { range(plan, 5).offset = 32; }},
      {"tensor 1 does not exist", [&](Plan& plan) { range(plan, 0).index = 1; }},
      {"space 9 does not exist", [&](Plan& plan) { range(plan, 0).space = static_cast<Space>(9); }},
      {"not written whole", [&](Plan& plan) { range(plan, 1).size = 12; }},
      {"not written whole", [&](Plan& plan) { range(plan, 3).written = false; }},
      {"section 3 does not exist", [](Plan& plan) { plan.variants[0].code[0].section = 3; }},
      {"has no kernel", [](Plan& plan) { plan.variants[0].launches[0].kernel = 1; }},
      {"too large", [](Plan& plan) { plan.variants[0].arena_bytes = UINT64_MAX; }},
      {"overflows", [](Plan& plan) { plan.interface.inputs[0].shape = {INT64_MAX, 2}; }},
      {"outside the first output", [](Plan& plan) { plan.interface.output_slices[0].stop = 5; }},
  };
  for (const auto& fault : faults) {
    Plan plan = full_plan();
    fault.second(plan);
    EXPECT_THAT([&] { check_plan(plan, kSectionSizes); }, is_rejected(fault.first));
    EXPECT_THAT([&] { written(plan); }, fails_with(ErrorKind::Internal, fault.first));
  }
}

}  // namespace
}  // namespace camber
