"""tinygrad's drivers as camber's. Nothing else touches tinygrad."""

import ctypes
import itertools
from dataclasses import dataclass, field
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from camber._errors import DeviceError
from camber._plug_in import Driver, Launch

REVISIONS_TRIED = "tinygrad 0.14.0 and its commit a9069c17"


@dataclass
class Memory:
    buffer: Any
    size: int
    spec: Any = None  # of tinygrad's allocator, if that made it
    image: tuple[int, int, int] | None = None  # its width, its height and the bytes of a channel


class TinygradDriver(Driver):
    def __init__(self, member: str) -> None:
        self.name = f"tinygrad:{member}"
        self._api, self._helpers = import_module("tinygrad.device"), import_module("tinygrad.helpers")
        self._device = self._api.Device[member]
        self._allocator = self._device.allocator

    def allocate(self, size: int, width: int, height: int, channel_bytes: int) -> Memory:
        return self._allocate(size, (width, height, channel_bytes) if width else None)

    def wait(self) -> None:
        self._device.synchronize()

    def release(self, handle: Any) -> None:
        if isinstance(handle, Memory):
            self._allocator.free(handle.buffer, handle.size, handle.spec)

    def _allocate(self, size: int, image: tuple[int, int, int] | None = None, **how: Any) -> Memory:
        spec = self._api.BufferSpec(nolru=True, **how)
        return Memory(self._allocator.alloc(size, spec), size, spec, image)

    def _object_of(self, binary: bytes, symbol: str) -> Any:
        return self._api.TinyELF(binary, symbol, self._helpers.Target(), ())


@dataclass
class Kernel:
    program: Any  # None once it is released


@dataclass
class Commands:
    launches: list[Launch]
    arguments: Memory
    slots: list[Any]  # each launch's part of `arguments`
    queue: Any = None
    built_around: list[Any] = field(default_factory=list)


class CommandQueueDriver(TinygradDriver):
    """For the drivers that write a GPU's own commands. A recording stays on the device, and is one submission."""

    takes_offsets = True

    def __init__(self, member: str) -> None:
        super().__init__(member)
        self._dtypes = import_module("tinygrad.dtype").dtypes
        self._turn = import_module("tinygrad.uop.ops").UOp.variable("turn", 0, 2**32 - 1, dtype=self._dtypes.uint32)

    def write(self, memory: Memory, offset: int, data: memoryview) -> None:
        self._allocator._copyin(memory.buffer.offset(offset, len(data)), memoryview(bytearray(data)))

    def read(self, memory: Memory, offset: int, data: memoryview) -> None:
        self._allocator._copyout(data, memory.buffer.offset(offset, len(data)))

    def load(self, binary: bytes, symbol: str) -> Kernel:
        return Kernel(self._device.runtime(self._object_of(binary, symbol)))

    def record(self, launches: list[Launch]) -> Commands:
        sizes = [-(-kernel.program.kernargs_alloc_size // 256) * 256 or 256 for kernel, *_ in launches]
        arguments = self._allocate(sum(sizes), cpu_access=True)
        starts = itertools.accumulate(sizes, initial=0)
        commands = Commands(launches, arguments, list(map(arguments.buffer.offset, starts, sizes)))
        try:
            self._build(commands)
        except Exception:
            self.release(commands)
            raise
        return commands

    def rebind(self, recording: Commands, index: int, launch: Launch) -> None:
        recording.launches[index] = launch
        self._device.hw_compute_queue_t().bind_args_state(self._fill(launch, recording.slots[index]))

    def submit(self, recording: Commands) -> None:
        if any(then is not now for then, now in zip(recording.built_around, self._moving_parts(), strict=True)):
            self._build(recording)
        recording.queue.submit(self._device, {self._turn.expr: self._device.timeline_value - 1})
        self._device.next_timeline()

    def poll(self) -> bool:
        if self._device.error_state is not None:
            raise self._device.error_state
        return bool(self._device.timeline_signal.value >= self._device.timeline_value - 1)

    def release(self, handle: Any) -> None:
        """tinygrad frees a program or a queue with its last reference, which must not outlast this call's turn."""
        if isinstance(handle, Kernel):
            handle.program = None
        elif isinstance(handle, Commands):
            handle.queue = None
            super().release(handle.arguments)
        else:
            super().release(handle)

    def _moving_parts(self) -> list[Any]:
        """Commands hold their addresses. tinygrad replaces the memory for spills when a later kernel needs more."""
        return [self._device.timeline_signal]

    def _build(self, commands: Commands) -> None:
        timeline = self._device.timeline_signal
        queue = self._device.hw_compute_queue_t().wait(timeline, self._turn).memory_barrier()
        for launch, slot in zip(commands.launches, commands.slots, strict=True):
            kernel, blocks, threads, _ = launch
            queue.exec(kernel.program, self._fill(launch, slot), (blocks, 1, 1), (threads, 1, 1))
        queue.signal(timeline, self._turn + 1).bind(self._device)
        commands.queue, commands.built_around = queue, self._moving_parts()

    def _fill(self, launch: Launch, slot: Any) -> Any:
        kernel, _, _, arguments = launch
        buffers = tuple(memory.buffer.offset(offset) for memory, offset, _ in arguments)
        return kernel.program.fill_kernargs(buffers, (), slot)


class AmdDriver(CommandQueueDriver):
    has_float64 = True

    def __init__(self, member: str) -> None:
        super().__init__(member)
        self.targets = [f"amd:{self._device.arch}"]
        interface = type(self._device.iface).__name__.removesuffix("Iface")
        self.description = f"AMD {self._device.arch}, {self._device.cu_cnt} compute units, through {interface}"

    def _moving_parts(self) -> list[Any]:
        return [*super()._moving_parts(), self._device.scratch]

    def _fill(self, launch: Launch, slot: Any) -> Any:
        kernel, _, _, arguments = launch
        program = kernel.program
        if program.enable_dispatch_ptr or program.kernargs_segment_size != 8 * len(arguments):
            raise DeviceError(f"the kernel {program.name} has hidden arguments, which tinygrad does not fill")
        return super()._fill(launch, slot)


class QcomDriver(CommandQueueDriver):
    targets = ("opencl:images", "opencl")
    image_row_alignment = 64
    pins_mapped_memory = True

    def __init__(self, member: str) -> None:
        super().__init__(member)
        if type(self._device.renderer).__name__ != "QCOMCLRenderer":
            raise DeviceError("it needs Qualcomm's compiler, which tinygrad did not take; leave IR3 out of DEV")
        self.description = f"Adreno {self._device.arch.partition(',')[0]}, with Qualcomm's compiler"
        # tinygrad compiles its cache flush at the first mapping, and its cache of code belongs to one thread.
        with self._helpers.Context(CACHELEVEL=0):
            import_module("tinygrad.runtime.ops_qcom").dcache_flush()

    def map(self, address: int, size: int) -> Memory:
        return self._allocate(size, external_ptr=address)

    def compile(self, source: str) -> bytes:
        return bytes(self._device.compiler.compile(source))

    def _moving_parts(self) -> list[Any]:
        return [*super()._moving_parts(), self._device._stack]

    def _fill(self, launch: Launch, slot: Any) -> Any:
        """tinygrad takes the first images of a signature for those that are written."""
        kernel, _, threads, arguments = launch
        program = kernel.program
        buffers: list[Any] = []
        written: list[Any] = []
        read: list[Any] = []
        for place, (memory, _, is_written) in enumerate(arguments):
            if memory.image is None:
                buffers.append((None, place, self._dtypes.uint8, None))
                continue
            width, height, channel_bytes = memory.image
            channel = self._dtypes.float16 if channel_bytes == 2 else self._dtypes.float32
            (written if is_written else read).append((None, place, channel, (height, width, 4)))
        if (len(program.buf_offs), program.ibo_cnt, program.tex_cnt) != (len(buffers), len(written), len(read)):
            raise DeviceError(f"tinygrad finds other arguments in the kernel {program.name} than it has")
        if threads > program.max_threads:
            raise DeviceError(f"the kernel {program.name} needs {threads} threads, but has {program.max_threads}")
        program.signature = (*buffers, *written, *read)
        return super()._fill(launch, slot)


class ClDriver(TinygradDriver):
    """tinygrad's allocator has no images, offsets or polling, so those go through its bindings of OpenCL."""

    def __init__(self, member: str) -> None:
        super().__init__(member)
        self._ops = import_module("tinygrad.runtime.ops_cl")
        self._cl, self._check = self._ops.cl, self._ops.check
        self._marker: Any = None
        self.description = f"{self._device.device_name}, driver {self._device.driver_version}"
        self.has_float64 = "cl_khr_fp64" in self._device.device_exts
        has_images = ctypes.c_uint32()
        question = (self._device.cl_dev, self._cl.CL_DEVICE_IMAGE_SUPPORT)
        self._check(self._cl.clGetDeviceInfo(*question, 4, ctypes.byref(has_images), None))
        forms = ["opencl", "opencl:images"] if has_images else ["opencl"]
        self.targets = forms[::-1] if "Adreno" in self.description or "Mali" in self.description else forms

    def allocate(self, size: int, width: int, height: int, channel_bytes: int) -> Memory:
        if width == 0:
            return self._allocate(size)
        cl = self._cl
        channels = cl.cl_image_format(cl.CL_RGBA, cl.CL_HALF_FLOAT if channel_bytes == 2 else cl.CL_FLOAT)
        shape = cl.cl_image_desc(cl.CL_MEM_OBJECT_IMAGE2D, width, height)
        image = self._create(cl.clCreateImage, cl.CL_MEM_READ_WRITE, channels, shape, None)
        return Memory(image, size, self._api.BufferSpec(nolru=True), (width, height, channel_bytes))

    def map(self, address: int, size: int) -> Memory:
        flags = self._cl.CL_MEM_READ_ONLY | self._cl.CL_MEM_USE_HOST_PTR
        return Memory(
            self._create(self._cl.clCreateBuffer, flags, size, address), size, self._api.BufferSpec(nolru=True)
        )

    def write(self, memory: Memory, offset: int, data: memoryview) -> None:
        start = (self._device.queue, memory.buffer, True)
        if memory.image is None:
            self._check(self._cl.clEnqueueWriteBuffer(*start, offset, len(data), bytes(data), 0, None, None))
            return
        origin, extent = (ctypes.c_size_t * 3)(), (ctypes.c_size_t * 3)(*memory.image[:2], 1)
        self._check(self._cl.clEnqueueWriteImage(*start, origin, extent, 0, 0, bytes(data), 0, None, None))

    def read(self, memory: Memory, offset: int, data: memoryview) -> None:
        where = (self._device.queue, memory.buffer, True, offset, len(data))
        self._check(self._cl.clEnqueueReadBuffer(*where, self._helpers.from_mv(data), 0, None, None))

    def compile(self, source: str) -> bytes:
        return bytes(self._device.cl_compiler.compile(source))

    def load(self, binary: bytes, symbol: str) -> Any:
        """tinygrad's program would compile again, through a cache that belongs to one thread."""
        device = SimpleNamespace(
            **vars(self._device) | {"cl_compiler": SimpleNamespace(compile_cached=lambda _: binary)}
        )
        return self._ops.CLProgram(device, self._object_of(b"", symbol))

    def record(self, launches: list[Launch]) -> list[Launch]:
        return launches

    def rebind(self, recording: list[Launch], index: int, launch: Launch) -> None:
        recording[index] = launch

    def submit(self, recording: list[Launch]) -> None:
        for program, blocks, threads, arguments in recording:
            program.signature = tuple((None, place, None, None) for place in range(len(arguments)))
            program(*(memory.buffer for memory, _, _ in arguments), global_size=(blocks,), local_size=(threads,))
        marker = self._cl.cl_event()
        self._check(self._cl.clEnqueueMarkerWithWaitList(self._device.queue, 0, None, marker))
        if self._marker is not None:
            self._cl.clReleaseEvent(self._marker)
        self._marker = marker
        self._check(self._cl.clFlush(self._device.queue))

    def poll(self) -> bool:
        if self._marker is None:
            return True
        status, question = ctypes.c_int32(), self._cl.CL_EVENT_COMMAND_EXECUTION_STATUS
        self._check(self._cl.clGetEventInfo(self._marker, question, 4, ctypes.byref(status), None))
        if status.value <= 0:
            self._cl.clReleaseEvent(self._marker)
            self._marker = None
            self._check(status.value)
        return self._marker is None

    def wait(self) -> None:
        super().wait()
        self.poll()  # finishing need not report a command that failed as it ran

    def _create(self, function: Any, *arguments: Any) -> Any:
        made = function(self._device.context, *arguments, status := ctypes.c_int32())
        self._check(status.value)
        return made


DRIVERS: dict[str, type[TinygradDriver]] = {"AMD": AmdDriver, "QCOM": QcomDriver, "CL": ClDriver}
