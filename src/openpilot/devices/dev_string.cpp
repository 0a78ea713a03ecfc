#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "base/error.h"
#include "openpilot/devices/devices.h"

namespace camber::tinygrad {
namespace {

struct Counterpart {
  std::string_view theirs;
  std::string_view ours;
};

// LLVM, CLANG and GPU are the names in older releases.
constexpr auto kCounterparts = std::to_array<Counterpart>({{"CPU", "cpu"},
                                                           {"LLVM", "cpu"},
                                                           {"CLANG", "cpu"},
                                                           {"CUDA", "cuda"},
                                                           {"NV", "cuda"},
                                                           {"QCOM", "opencl"},
                                                           {"CL", "opencl"},
                                                           {"GPU", "opencl"}});

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

std::string as_name(std::string text) {
  text.erase(0, text.find_first_not_of(" \t"));
  text.erase(text.find_last_not_of(" \t") + 1);
  for (char& letter : text) {
    if (letter >= 'a' && letter <= 'z') letter -= 'a' - 'A';
  }
  return text;
}

struct Entry {
  std::string text;
  std::string interface;
  std::string indices;
  std::string device;
};

Entry parse_entry(const std::string& text) {
  const std::vector<std::string> halves = split(text, '+');
  const std::vector<std::string> fields = split(halves.back(), ':');
  if (halves.size() > 2 || fields.size() > 3) {
    reject("{} is not a tinygrad device, which is [interface[:indices]+]device[:renderer[:arch]]", in_quotes(text));
  }
  Entry entry = {.text = text, .device = as_name(fields[0])};
  // Outside DEV, tinygrad's second GPU is CUDA:1. No renderer's name starts with a digit.
  if (fields.size() > 1 && fields[1].find_first_of("0123456789") == 0) entry.indices = fields[1];
  if (halves.size() == 2) {
    const size_t colon = halves[0].find(':');
    entry.interface = as_name(halves[0].substr(0, colon));
    if (colon != std::string::npos) entry.indices = halves[0].substr(colon + 1);
  }
  return entry;
}

// Of the GPUs that the indices make visible, the first is the default.
std::string index_suffix(const Entry& entry) {
  if (entry.indices.empty()) return "";
  const std::string first = as_name(split(entry.indices, ',').front());
  unsigned index = 0;
  const auto [stop, error] = std::from_chars(first.data(), first.data() + first.size(), index);
  if (error != std::errc() || *stop != '\0') {
    reject("the indices in tinygrad's device {} are not a list of numbers", in_quotes(entry.text));
  }
  return formatted(":{}", index);
}

void require_driver_interface(const Entry& entry) {
  if (entry.interface.empty() || entry.interface == "NVK") return;  // NVK is NVIDIA's own kernel driver
  fail(ErrorKind::Device, "camber cannot use tinygrad's device {}: no CUDA or OpenCL driver reaches a GPU through {}",
       in_quotes(entry.text), printable(entry.interface));
}

}  // namespace

std::string device_for(std::string_view dev, Drivers drivers) {
  std::vector<Entry> entries;
  for (const std::string& text : split(dev, ';')) entries.push_back(parse_entry(text));
  const Entry& entry = entries.front();
  if (drivers == Drivers::With && (entry.device == "AMD" || entry.device == "QCOM")) {
    const std::string index = index_suffix(entry);
    return "tinygrad:" + entry.device + (index == ":0" ? "" : index);
  }
  if (entry.device == "AMD") {
    fail(ErrorKind::Device,
         "camber cannot use tinygrad's device {}: only its Python package reaches an AMD GPU, and only where tinygrad "
         "can be imported",
         in_quotes(entry.text));
  }
  require_driver_interface(entry);
  if (entry.device.empty()) {
    if (!entry.indices.empty()) reject("{} numbers a device without naming it", in_quotes(entry.text));
    return "auto";
  }
  const auto* found = std::ranges::find(kCounterparts, entry.device, &Counterpart::theirs);
  if (found == kCounterparts.end()) {
    fail(ErrorKind::Device, "camber has no counterpart of tinygrad's device {}; it has those of {}",
         in_quotes(entry.text), joined(kCounterparts, ", ", [](const Counterpart& each) { return each.theirs; }));
  }
  return std::string(found->ours) + (found->ours == "cpu" ? "" : index_suffix(entry));
}

}  // namespace camber::tinygrad
