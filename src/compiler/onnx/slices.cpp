#include "compiler/onnx/slices.h"

#include <openssl/evp.h>

#include <algorithm>
#include <cctype>
#include <limits>
#include <map>
#include <set>
#include <variant>

#include "compiler/onnx/context.h"

namespace camber::onnx {
namespace {

constexpr size_t kMaxEncodedBytes = size_t{1} << 20;

using Bound = std::optional<int64_t>;  // an integer or None

struct Slice {
  Bound start;
  Bound stop;
};

std::string decode_base64(std::string text) {
  if (text.size() > kMaxEncodedBytes) reject("it is over the limit of {} bytes", kMaxEncodedBytes);
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  if (size < 0) reject("it is not base64");
  bytes.resize(size);
  return bytes;
}

// The few opcodes with which protocols 2 to 5 write one dict of slices.
class Unpickler {
 public:
  explicit Unpickler(std::string_view bytes) : rest_(bytes) {}

  std::vector<std::pair<std::string_view, Slice>> run() {
    for (uint64_t opcode = number(1); opcode != '.'; opcode = number(1)) step(opcode);
    pop<Dict>();
    if (!stack_.empty()) refuse();
    return entries_;
  }

 private:
  struct Dict {};
  struct Mark {};
  struct SliceClass {};
  struct Arguments {
    Slice slice;
  };
  using Object = std::variant<Bound, std::string_view, Slice, Dict, Mark, SliceClass, Arguments>;

  [[noreturn]] static void refuse() { reject("it is not a pickled dict of slices"); }

  void step(uint64_t opcode) {
    switch (opcode) {
      case 0x80: take(1); break;                                        // PROTO
      case 0x95: take(8); break;                                        // FRAME
      case '}': stack_.emplace_back(Dict{}); break;                     // EMPTY_DICT
      case '(': stack_.emplace_back(Mark{}); break;                     // MARK
      case 'N': stack_.emplace_back(Bound()); break;                    // NONE
      case 'K': push_integer(static_cast<uint8_t>(number(1))); break;   // BININT1
      case 'M': push_integer(static_cast<uint16_t>(number(2))); break;  // BININT2
      case 'J': push_integer(static_cast<int32_t>(number(4))); break;   // BININT
      case 0x8c: stack_.emplace_back(take(number(1))); break;           // SHORT_BINUNICODE
      case 'X': stack_.emplace_back(take(number(4))); break;            // BINUNICODE
      case 0x94: remember(memo_.size()); break;                         // MEMOIZE
      case 'q': remember(number(1)); break;                             // BINPUT
      case 'r': remember(number(4)); break;                             // LONG_BINPUT
      case 'h': recall(number(1)); break;                               // BINGET
      case 'j': recall(number(4)); break;                               // LONG_BINGET
      case 'c': push_class_from_lines(); break;                         // GLOBAL
      case 0x93: push_class_from_stack(); break;                        // STACK_GLOBAL
      case 0x87: push_arguments(); break;                               // TUPLE3
      case 'R': push_slice(); break;                                    // REDUCE
      case 's': set_items(false); break;                                // SETITEM
      case 'u': set_items(true); break;                                 // SETITEMS
      default: refuse();
    }
  }

  std::string_view take(size_t count) {
    if (count > rest_.size()) refuse();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  uint64_t number(size_t size) {
    uint64_t value = 0;
    std::memcpy(&value, take(size).data(), size);
    return value;
  }

  std::string_view line() {
    const std::string_view text = take(rest_.find('\n'));
    take(1);
    return text;
  }

  template <class T>
  bool top_is() const {
    return !stack_.empty() && std::holds_alternative<T>(stack_.back());
  }

  template <class T>
  T pop() {
    if (!top_is<T>()) refuse();
    const T object = std::get<T>(stack_.back());
    stack_.pop_back();
    return object;
  }

  void remember(size_t slot) {
    if (stack_.empty()) refuse();
    memo_[slot] = stack_.back();
  }

  void recall(size_t slot) {
    if (!memo_.contains(slot)) refuse();
    stack_.push_back(memo_[slot]);
  }

  void push_integer(int64_t value) { stack_.emplace_back(Bound(value)); }

  void push_class(std::string_view module, std::string_view name) {
    if ((module != "builtins" && module != "__builtin__") || name != "slice") refuse();
    stack_.emplace_back(SliceClass{});
  }

  void push_class_from_lines() {
    const std::string_view module = line();
    push_class(module, line());
  }

  void push_class_from_stack() {
    const auto name = pop<std::string_view>();
    push_class(pop<std::string_view>(), name);
  }

  void push_arguments() {
    if (pop<Bound>().value_or(1) != 1) reject("a slice has a step");
    const auto stop = pop<Bound>();
    stack_.emplace_back(Arguments{{pop<Bound>(), stop}});
  }

  void push_slice() {
    const Slice slice = pop<Arguments>().slice;
    pop<SliceClass>();
    stack_.emplace_back(slice);
  }

  void set_items(bool back_to_mark) {
    const auto first = std::ssize(entries_);
    do {
      const auto slice = pop<Slice>();
      entries_.emplace_back(pop<std::string_view>(), slice);
      if (!names_.insert(entries_.back().first).second) refuse();
    } while (back_to_mark && !top_is<Mark>());
    std::reverse(entries_.begin() + first, entries_.end());
    if (back_to_mark) pop<Mark>();
    if (!top_is<Dict>()) refuse();
  }

  std::string_view rest_;
  std::vector<Object> stack_;
  std::map<size_t, Object> memo_;
  std::vector<std::pair<std::string_view, Slice>> entries_;
  std::set<std::string_view> names_;
};

bool depends_on_length(const Slice& slice) { return slice.start.value_or(0) < 0 || slice.stop.value_or(-1) < 0; }

int64_t resolve(int64_t bound, int64_t length) {
  return std::clamp<int64_t>(bound < 0 ? bound + length : bound, 0, length);
}

}  // namespace

std::vector<OutputSlice> output_slices_of(const Properties& metadata, std::optional<int64_t> length) {
  const auto property = metadata.find("output_slices");
  if (property == metadata.end()) return {};
  return within("cannot read the output_slices property", [&] {
    const std::string pickle = decode_base64(property->second);
    const int64_t end = length.value_or(std::numeric_limits<int64_t>::max());
    std::vector<OutputSlice> slices;
    for (const auto& [name, slice] : Unpickler(pickle).run()) {
      if (!length && depends_on_length(slice)) continue;
      const int64_t start = resolve(slice.start.value_or(0), end);
      slices.push_back({std::string(name), start, std::max(start, resolve(slice.stop.value_or(end), end))});
    }
    return slices;
  });
}

}  // namespace camber::onnx
