// An owned file descriptor, and errors made from errno.
#pragma once

#include <cerrno>
#include <cstddef>
#include <span>
#include <string>
#include <utility>

namespace camber {

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}  // negative, as from a failed call, is none
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  // A name under which this process can open the same file.
  std::string path() const;

  // Returns false, with errno set, unless every byte was written.
  [[nodiscard]] bool write(std::span<const std::byte> bytes) const;

 private:
  int number_ = -1;
};

// "No such file or directory"
std::string errno_text(int code = errno);

}  // namespace camber
