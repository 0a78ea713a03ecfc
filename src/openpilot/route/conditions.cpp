#include "openpilot/route/conditions.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <numbers>

#include "openpilot/model/ports.h"

namespace camber::replay {
namespace {

constexpr std::array<std::string_view, 7> kDesireNames = {
    "none", "turn-left", "turn-right", "lane-change-left", "lane-change-right", "keep-left", "keep-right"};

bool is_digit(char each) { return each >= '0' && each <= '9'; }

// In lower case, without ASCII's spaces and punctuation.
std::string essence_of(std::string_view name) {
  std::string essence;
  for (char each : name) {
    if (each >= 'A' && each <= 'Z') each += 'a' - 'A';
    if (is_digit(each) || (each >= 'a' && each <= 'z') || (each & 0x80) != 0) essence += each;
  }
  return essence;
}

template <class Test>
bool any_word(std::string_view words, const Test& test) {
  for (size_t start = 0; start < words.size();) {
    const size_t stop = std::min(words.find(' ', start), words.size());
    if (test(essence_of(words.substr(start, stop - start)))) return true;
    start = stop + 1;
  }
  return false;
}

// `accepts` is given a quantity, and what follows one of its names in `column`.
template <class Test>
const Quantity* find_quantity(std::string_view column, const Test& accepts) {
  const std::string essence = essence_of(column);
  for (const Quantity& quantity : quantities()) {
    const auto leads = [&](const std::string& name) {
      return essence.starts_with(name) && accepts(quantity, essence.substr(name.size()));
    };
    if (any_word(quantity.name, leads) || any_word(quantity.aliases, leads)) return &quantity;
  }
  return nullptr;
}

// With a decimal point or comma, and a plain or a typographic minus. Thousands are not grouped.
std::optional<double> number_in(std::string_view text) {
  constexpr std::string_view kMinus = "\xe2\x88\x92";
  std::string plain(text.substr(text.starts_with('+') ? 1 : 0));
  if (plain.starts_with(kMinus)) plain.replace(0, kMinus.size(), "-");
  std::ranges::replace(plain, ',', '.');
  double number = 0;
  const auto [stop, error] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
  if (error != std::errc() || stop != plain.data() + plain.size() || !std::isfinite(number)) return std::nullopt;
  return number;
}

// The limits are far from any car's values, and catch some columns that are in another unit.
double number_between(std::string_view text, double least, double most, std::string_view unit) {
  const std::optional<double> number = number_in(text);
  if (!number) reject("is not a number");
  if (*number < least || *number > most) reject("is not from {:.3g} to {:.3g} {}", least, most, unit);
  return *number;
}

float angle_in(std::string_view text) {
  return static_cast<float>(number_between(text, -std::numbers::pi, std::numbers::pi, "radians"));
}

double delay_in(std::string_view text) { return number_between(text, 0, 10, "seconds"); }

bool truth_in(std::string_view text) {
  const std::string word = essence_of(text);
  if (word == "true" || word == "yes" || number_in(text) == 1.0) return true;
  if (word == "false" || word == "no" || number_in(text) == 0.0) return false;
  reject("is not true, false, 1 or 0");
}

// "12,345" and the like: groups of three digits, with one kind of mark between.
std::optional<double> grouped_number_in(std::string_view text) {
  const size_t lead = std::ranges::find_if_not(text, is_digit) - text.begin();
  if (lead == 0 || lead > 3 || lead == text.size() || text.starts_with('0')) return std::nullopt;
  for (const std::string_view mark : {",", ".", "'", " ", "\xa0", "\xc2\xa0", "\xe2\x80\xaf"}) {
    std::string digits(text.substr(0, lead));
    std::string_view rest = text.substr(lead);
    for (; rest.starts_with(mark) && rest.size() >= mark.size() + 3; rest.remove_prefix(mark.size() + 3)) {
      digits += rest.substr(mark.size(), 3);
    }
    if (rest.empty() && std::ranges::all_of(digits, is_digit)) return number_in(digits);
  }
  return std::nullopt;
}

// Ids that do not rise are most likely a sheet that was sorted by another column.
uint32_t frame_id_in(std::string_view text, std::optional<uint32_t> last) {
  const auto is_id = [](std::optional<double> id) {
    return id && *id >= 0 && *id <= std::numeric_limits<uint32_t>::max() && *id == std::floor(*id);
  };
  const auto follows = [&](std::optional<double> id) { return is_id(id) && (!last || *id > *last); };
  const std::optional<double> plain = number_in(text);
  const std::optional<double> grouped = grouped_number_in(text);
  if (follows(plain) && follows(grouped)) reject("may be {} or {}; write it in digits alone", *plain, *grouped);
  if (follows(plain)) return static_cast<uint32_t>(*plain);
  if (follows(grouped)) return static_cast<uint32_t>(*grouped);
  if (is_id(plain) || is_id(grouped)) reject("follows {}, but ids must rise, in the order of the frames", *last);
  reject("is not a whole number from 0 to {}", std::numeric_limits<uint32_t>::max());
}

using Text = std::string_view;
constexpr std::string_view kRadians = "rad radians";
constexpr std::string_view kSeconds = "s sec seconds";

constexpr std::array<Quantity, 9> kQuantities = {{
    {"frame_id", "", "", [](Text text, Conditions& now) { now.frame_id = frame_id_in(text, now.frame_id); }},
    {"roll", "calib_roll calib[0] rpyCalib[0]", kRadians,
     [](Text text, Conditions& now) { now.calibration.roll = angle_in(text); }},
    {"pitch", "calib_pitch calib[1] rpyCalib[1]", kRadians,
     [](Text text, Conditions& now) { now.calibration.pitch = angle_in(text); }},
    {"yaw", "calib_yaw calib[2] rpyCalib[2]", kRadians,
     [](Text text, Conditions& now) { now.calibration.yaw = angle_in(text); }},
    {"speed", "vEgo", "m/s mps",
     [](Text text, Conditions& now) { now.speed = number_between(text, -150, 150, "m/s"); }},
    {"desire", "", "", [](Text text, Conditions& now) { now.desire = desire_in(text); }},
    {"right_hand_drive", "isRHD", "", [](Text text, Conditions& now) { now.right_hand_drive = truth_in(text); }},
    {"lateral_delay", "lat_delay", kSeconds, [](Text text, Conditions& now) { now.lateral_delay = delay_in(text); }},
    {"longitudinal_delay", "long_delay", kSeconds,
     [](Text text, Conditions& now) { now.longitudinal_delay = delay_in(text); }},
}};

}  // namespace

std::span<const Quantity> quantities() { return kQuantities; }

const Quantity* quantity_named(std::string_view column) {
  return find_quantity(column, [](const Quantity& quantity, const std::string& rest) {
    return rest.empty() || any_word(quantity.units, [&](const std::string& unit) { return unit == rest; });
  });
}

const Quantity* quantity_resembling(std::string_view column) {
  const auto always = [](const Quantity&, const std::string&) { return true; };
  const Quantity* quantity = find_quantity(column, always);
  return quantity != nullptr ? quantity : find_quantity(column.substr(column.find_last_of("./") + 1), always);
}

int64_t desire_in(std::string_view text) {
  const auto* const name = std::ranges::find(kDesireNames, essence_of(text), essence_of);
  if (name != kDesireNames.end()) return name - kDesireNames.begin();
  const double number = number_in(text).value_or(-1);
  if (number < 0 || number >= openpilot::kDesireCount || number != std::floor(number)) {
    reject("is not {}, or a number from 0 to {}", joined(kDesireNames), openpilot::kDesireCount - 1);
  }
  return static_cast<int64_t>(number);
}

}  // namespace camber::replay
