// The two functions that a compiler may call even in freestanding code. Linked once into each variant.
#pragma once

extern "C" {

#ifdef CAMBER_LEAVES_X18
// The runtime on a Mac refuses code without this.
[[gnu::visibility("default")]] extern const char camber_leaves_x18 = 1;
#endif

void* memcpy(void* to, const void* from, unsigned long size) {
  for (unsigned long i = 0; i < size; ++i) static_cast<char*>(to)[i] = static_cast<const char*>(from)[i];
  return to;
}

void* memset(void* to, int byte, unsigned long size) {
  for (unsigned long i = 0; i < size; ++i) static_cast<char*>(to)[i] = static_cast<char>(byte);
  return to;
}
}
