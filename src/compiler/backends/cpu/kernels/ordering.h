// The first elements of a row in a stable order, by a heap that holds only as many as are wanted.
#pragma once

#include "compiler/backends/cpu/kernels/vector.h"

namespace camber::kernels {

template <class Key, bool descending>
class FirstInOrder {
 public:
  // `scratch` has 16 bytes for each wanted element.
  FirstInOrder(void* scratch, long wanted) : heap_(static_cast<Entry*>(scratch)), wanted_(wanted) {}

  // Takes positions 0, 1, 2 and so on.
  void offer(Key key, long position) {
    const Entry entry = {key, position};
    if (position >= wanted_) {
      if (precedes(entry, heap_[0])) sink(entry, 0, wanted_);
      return;
    }
    heap_[position] = entry;
    if (position + 1 < wanted_) return;
    for (long slot = wanted_ / 2; slot-- > 0;) sink(heap_[slot], slot, wanted_);
  }

  void finish() {
    for (long size = wanted_ - 1; size > 0; --size) {
      const Entry displaced = heap_[size];
      heap_[size] = heap_[0];
      sink(displaced, 0, size);
    }
  }

  long operator[](long rank) const { return heap_[rank].position; }

 private:
  struct Entry {
    Key key;
    long position;
  };

  static bool less(Key a, Key b) { return a < b || (b != b && a == a); }

  static bool precedes(const Entry& a, const Entry& b) {
    if (less(a.key, b.key)) return !descending;
    return less(b.key, a.key) ? descending : a.position < b.position;
  }

  // The root is the entry that comes last.
  void sink(Entry entry, long slot, long size) {
    for (long child = 2 * slot + 1; child < size; slot = child, child = 2 * slot + 1) {
      if (child + 1 < size && precedes(heap_[child], heap_[child + 1])) ++child;
      if (!precedes(entry, heap_[child])) break;
      heap_[slot] = heap_[child];
    }
    heap_[slot] = entry;
  }

  Entry* heap_;
  long wanted_;
};

}  // namespace camber::kernels
