#include "compiler/schedule/constant_pool.h"

#include "artifact/kernel_abi.h"

namespace camber::codegen {

uint64_t ConstantPool::add(const SharedBytes& bytes) {
  const uint64_t start = round_up(size_, abi::kAlignment);
  const auto [entry, is_new] = offsets_.emplace(Fingerprint::of(bytes.span()), start);
  if (is_new) {
    if (start > size_) pieces_.push_back(SharedBytes::adopt(std::string(start - size_, '\0')));
    pieces_.push_back(bytes);
    size_ = start + bytes.size();
  }
  return entry->second;
}

}  // namespace camber::codegen
