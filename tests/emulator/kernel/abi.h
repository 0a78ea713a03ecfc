// What an emulated module and the emulated driver know of each other. Kernels include it, so it includes nothing.
#pragma once

namespace camber::emulator {

constexpr int kWarpSize = 32;

struct Extents {
  unsigned x = 1, y = 1, z = 1;
};

// Runs once for a warp, when all of its lanes have brought their operands.
using Collective = void (*)(void* const (&operands)[kWarpSize]);

// The running thread's view of the hardware. A `line` tells one call in the source from another.
struct Machine {
  unsigned thread;  // counted along x, then y, then z
  unsigned block;   // likewise
  Extents block_size;
  Extents grid_size;
  char* shared_memory;
  bool has_awaited;
  void (*meet_block)(int line);
  void (*meet_warp)(int line, Collective collective, void* operands);
};

struct Parameter {
  unsigned size;  // 0 ends the list
  bool is_pointer;
};

struct Kernel {
  const char* name;  // null ends the list
  const Parameter* parameters;
  void (*call)(void* const* arguments);
};

// A module defines `machine`, for the driver to set, and exports this as `emulated_module`.
struct ModuleExports {
  int architecture;  // 90 for sm_90
  Machine** machine;
  const Kernel* kernels;
};

template <class T>
inline constexpr bool kIsPointer = false;
template <class T>
inline constexpr bool kIsPointer<T*> = true;

template <class Function>
struct Signature;

template <class... Types>
struct Signature<void (*)(Types...)> {
  static constexpr Parameter kParameters[] = {{sizeof(Types), kIsPointer<Types>}..., {}};

  template <class T>
  static T take(void* const*& arguments) {
    return *static_cast<T*>(*arguments++);
  }

  // Unlike a call's arguments, those in braces are evaluated in order.
  template <auto kFunction>
  struct Call {
    explicit Call(Types... values) { kFunction(values...); }
    static void with([[maybe_unused]] void* const* arguments) { Call{take<Types>(arguments)...}; }
  };
};

template <auto kFunction>
constexpr Kernel describe_kernel(const char* name) {
  using Of = Signature<decltype(kFunction)>;
  return {name, Of::kParameters, Of::template Call<kFunction>::with};
}

}  // namespace camber::emulator
