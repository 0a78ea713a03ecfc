// Immutable bytes that keep their owner alive, so that slices of a mapped file need no copy.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace camber {

class SharedBytes {
 public:
  SharedBytes() = default;
  SharedBytes(std::shared_ptr<const void> owner, std::span<const std::byte> bytes)
      : owner_(std::move(owner)), bytes_(bytes) {}

  // Takes over a vector or a string.
  template <class Container>
  static SharedBytes adopt(Container container) {
    const auto owner = std::make_shared<const Container>(std::move(container));
    return {owner, std::as_bytes(std::span(*owner))};
  }

  const std::byte* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }
  std::span<const std::byte> span() const { return bytes_; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data()), size()}; }

  SharedBytes slice(size_t offset, size_t length) const {
    ensure(offset <= size() && length <= size() - offset, "a slice lies inside its bytes");
    return {owner_, bytes_.subspan(offset, length)};
  }

 private:
  std::shared_ptr<const void> owner_;
  std::span<const std::byte> bytes_;
};

inline std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

}  // namespace camber
