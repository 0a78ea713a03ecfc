#include "base/text_decoder.h"

#include "failure.h"

namespace camber {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kDecoded = "a\xe2\x88\x92\xf0\x9f\x9a\x97";  // a, a minus sign and a car
constexpr std::string_view kLittleEndian = "\xff\xfe\x61\0\x12\x22\x3d\xd8\x97\xde"sv;
constexpr std::string_view kBigEndian = "\xfe\xff\0\x61\x22\x12\xd8\x3d\xde\x97"sv;

TEST(TextDecoder, GivesUtf8WhereverThePiecesEnd) {
  for (const std::string_view saved : {kLittleEndian, kBigEndian}) {
    for (size_t cut = 2; cut <= saved.size(); ++cut) {
      TextDecoder decoder;
      const std::string start = decoder.decode(saved.substr(0, cut)).value();
      EXPECT_EQ(start + decoder.decode(saved.substr(cut)).value(), kDecoded) << cut;
      EXPECT_FALSE(decoder.is_within_a_character());
    }
  }
}

TEST(TextDecoder, DropsOnlyTheMarkOfOtherText) {
  EXPECT_EQ(decoded_text("\xef\xbb\xbf" + std::string(kDecoded)), kDecoded);
  EXPECT_EQ(decoded_text("K\xf6ln"), "K\xf6ln");
  EXPECT_EQ(decoded_text(""), "");
}

TEST(TextDecoder, RefusesBrokenUtf16) {
  EXPECT_EQ(decoded_text(kLittleEndian.substr(0, 5)), std::nullopt);
  EXPECT_EQ(decoded_text(kLittleEndian.substr(0, 8)), std::nullopt);
  EXPECT_EQ(decoded_text("\xff\xfe\x3d\xd8\x61\0"sv), std::nullopt);
}

}  // namespace
}  // namespace camber
