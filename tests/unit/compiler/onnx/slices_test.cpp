#include "compiler/onnx/slices.h"

#include <gmock/gmock.h>

namespace camber::onnx {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// {"a": slice(0, 300), "pad": slice(-2, None)}, broken into lines as Python's encodebytes does.
const std::string kTwoSlices =
    "gASVOwAAAAAAAAB9lCiMAWGUjAhidWlsdGluc5SMBXNsaWNllJOUSwBNLAFOh5RSlIwDcGFklGgE\nSv7///9OToeUUpR1Lg==\n";

std::string parsed(const std::string& encoded, std::optional<int64_t> length = 302) {
  return joined(output_slices_of({{"output_slices", encoded}}, length), " ",
                [](const OutputSlice& slice) { return formatted("{}={}:{}", slice.name, slice.start, slice.stop); });
}

TEST(OutputSlices, ResolveAsInPython) {
  EXPECT_EQ(parsed(kTwoSlices), "a=0:300 pad=300:302");
  EXPECT_EQ(parsed(kTwoSlices, 1), "a=0:1 pad=0:1");
}

TEST(OutputSlices, LeaveOutWhatNeedsAnUnknownLength) { EXPECT_EQ(parsed(kTwoSlices, std::nullopt), "a=0:300"); }

TEST(OutputSlices, MayBeAbsentOrEmpty) {
  EXPECT_TRUE(output_slices_of({}, 4).empty());
  EXPECT_EQ(parsed("gAR9lC4="), "");
}

TEST(OutputSlices, ComeInOtherProtocols) {
  EXPECT_EQ(parsed("gAJ9cQBYAQAAAHpxAWNfX2J1aWx0aW5fXwpzbGljZQpxAk5KcBEBAE6HcQNScQRzLg==", 80000), "z=0:70000");
  EXPECT_EQ(parsed("gAWVNwAAAAAAAAB9lCiMAXqUjAhidWlsdGluc5SMBXNsaWNllJOUSwVLAk6HlFKUjAFhlGgESwFLAksBh5RSlHUu"),
            "z=5:5 a=1:2");
}

TEST(OutputSlices, AreNothingButADictOfSlices) {
  const auto refused = ThrowsMessage<Error>(HasSubstr("not a pickled dict of slices"));
  const char* dict_of_ranges = "gASVJwAAAAAAAAB9lIwBYZSMCGJ1aWx0aW5zlIwFcmFuZ2WUk5RLAEsDSwGHlFKUcy4=";
  const char* dict_of_integers = "gASVCgAAAAAAAAB9lIwBYZRLAXMu";
  const char* bare_slice = "gASVHwAAAAAAAACMCGJ1aWx0aW5zlIwFc2xpY2WUk5RLAUsCToeUUpQu";
  for (const char* encoded : {dict_of_ranges, dict_of_integers, bare_slice, ""}) {
    EXPECT_THAT([&] { parsed(encoded); }, refused) << encoded;
  }
  const char* stepped = "gASVJwAAAAAAAAB9lIwBYZSMCGJ1aWx0aW5zlIwFc2xpY2WUk5RLAEsESwKHlFKUcy4=";
  EXPECT_THAT([&] { parsed(stepped); }, ThrowsMessage<Error>(HasSubstr("has a step")));
  EXPECT_THAT([] { parsed("!?!?"); }, ThrowsMessage<Error>(HasSubstr("not base64")));
}

TEST(OutputSlices, AreRefusedWhereverTheyAreCut) {
  for (size_t length = 0; length < kTwoSlices.size() - 2; ++length) {
    EXPECT_THROW(parsed(kTwoSlices.substr(0, length)), Error) << length;
  }
}

}  // namespace
}  // namespace camber::onnx
