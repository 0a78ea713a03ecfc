"""Small kernels, sound and faulty, for test_emulator.py. Run as a program, since a failed context stays failed."""

import ctypes
import sys
from pathlib import Path

import numpy as np
from cuda_calls import Cuda, build

HARDWARE_HEADER = "compiler/backends/cuda/kernels/ptx.h"
BODIES = {
    "copy": "out[t] = in[t];",
    "reverse": "shared[t] = in[t]; sync_block(); out[t] = shared[255 - t];",
    "no_barrier": "shared[t] = in[t]; out[t] = shared[255 - t];",
    "partial_barrier": "if (t < 200) sync_block();",
    "two_barriers": "if (t < 32) sync_block();\n else sync_block();",
    "partial_warp": "float sums[4] = {}; if (t != 5) multiply_tiles(sums, 0, 0, 0, 0, 0, 0);",
    "past_shared": "shared[t + 1] = 0;",
    "before_shared": "shared[t - 1] = 0;",
    "past_memory": "out[t] = in[t + 1];",
    "before_memory": "out[t - 1] = 0;",
    "misaligned": "*(Pair*)out = *reinterpret_cast<const Pair*>(in + 1);",
    # A 16x16 matrix by rows, then a 16x8 one by columns, both float16.
    "product": """
      const unsigned *a = (const unsigned*)in + t % 32 / 4 * 8 + t % 4, *b = a + 128;
      float sums[4] = {1, 1, 1, 1};
      multiply_tiles(sums, a[0], a[64], a[4], a[68], b[0], b[4]);
      #pragma unroll
      for (int i = 0; i < 4; ++i) out[i / 2 * 64 + t % 32 * 2 + i % 2] = sums[i];""",
    "mathematics": "out[t] = widen(narrow(fmaf(expf(-in[t]), 3.0f, (float)sqrt((double)in[t]))));",
}
SOURCE = f"""#include "{HARDWARE_HEADER}"
struct alignas(8) Pair {{ float values[2]; }};
KERNEL(256) hasty(const float* in, float* out) {{}}
""" + "".join(
    f"""KERNEL(256) {name}(const float* in, float* out) {{
      const int t = thread_number();
      float* shared = (float*)shared_memory();
      await_earlier_kernels();
      {body}
    }}\n"""
    for name, body in BODIES.items()
)
RAMP = np.arange(256, dtype=np.float32)


def compile_to(path, form="CUBIN", architecture=90):
    Path(path).write_bytes(build(SOURCE, {HARDWARE_HEADER: "#error the emulator replaces this"}, architecture, form))


def start(path, name):
    cuda = Cuda()
    module = cuda.make("cuModuleLoadData", Path(path).read_bytes())
    return cuda, cuda.make("cuModuleGetFunction", module, name.encode()), cuda.make("cuGraphCreate", 0)


def apply(cuda, function, graph, given):
    out = cuda.upload(np.zeros_like(RAMP))
    cuda.add_kernel(graph, function, [given, out], blocks=2, shared_bytes=1024)
    cuda.run(graph)
    return cuda.download(out, 256)


def launch(path, name):
    cuda, function, graph = start(path, name)
    print(apply(cuda, function, graph, cuda.upload(RAMP)).tolist())


def multiply(path):
    cuda, function, graph = start(path, "product")
    operands = np.random.default_rng(0).integers(-8, 8, (24, 16)).astype(np.float16)
    sums = apply(cuda, function, graph, cuda.upload(operands))[:128].reshape(16, 8)
    print(np.abs(sums - 1 - operands[:16] @ operands[16:].T).max())


def chain(path, has_edge):
    """Print how many of 20 chains of two kernels, each in a graph of its own, ran in order."""
    cuda, function, _ = start(path, "copy")
    in_order = 0
    for _ in range(20):
        graph, buffers = cuda.make("cuGraphCreate", 0), [cuda.upload(RAMP * scale) for scale in (1, 0, 0)]
        first = cuda.add_kernel(graph, function, buffers[:2])
        cuda.add_kernel(graph, function, buffers[1:], after=[first] if has_edge == "edge" else [])
        cuda.run(graph)
        in_order += np.array_equal(cuda.download(buffers[2], 256), RAMP)
    print(in_order)


def pass_host_memory(path):
    apply(*start(path, "copy"), ctypes.c_void_p(RAMP.ctypes.data))


def read_device_memory():
    ctypes.string_at(Cuda().upload(RAMP), 4)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
