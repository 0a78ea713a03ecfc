"""tinygrad's own QCOM driver over a kernel driver and a compiler that do nothing, to see what an Adreno would be told.

No kernel runs, so this says nothing about results. test_tinygrad.py runs these in a process of their own.
"""

import ctypes
import mmap
from types import SimpleNamespace

import numpy as np
import pytest
from tinygrad.renderer.cstyle import OpenCLRenderer
from tinygrad.runtime import ops_qcom

from camber import DeviceError
from camber._tinygrad import QcomDriver

ADRENO_630 = 0x06030001
DESCRIPTOR_WORDS, FIRST_DESCRIPTOR = 16, 2048 // 4


@pytest.fixture(scope="module")
def adreno():
    """The driver, and the words of each submission."""
    pages, submitted = [], []

    def new_pages(_, size, *__):
        pages.append(mmap.mmap(-1, size))
        return ctypes.addressof(ctypes.c_char.from_buffer(pages[-1]))

    def describe(_, value, **__):
        ops_qcom.kgsl.struct_kgsl_devinfo.from_address(value).chip_id = ADRENO_630

    def run(_, **given):
        commands = ops_qcom.kgsl.struct_kgsl_command_object.from_address(given["__payload"].cmdlist)
        submitted.append(np.frombuffer(ctypes.string_at(commands.gpuaddr, commands.size), np.uint32))
        return SimpleNamespace(timestamp=0)

    def parse(program, binary):
        """The "binary" counts the buffers, the written images, the read ones, and its spills."""
        buffers, program.ibo_cnt, program.tex_cnt, spills = binary
        vars(program).update(dict.fromkeys(("prg_offset", "brnchstck", "shmem", "samp_cnt", "hregs"), 0))
        vars(program).update(
            image=bytes(128), image_size=128, fregs=90, pvtmem=512 * spills, consts_info=[], samplers=[]
        )
        program.buf_offs = [8 * each for each in range(buffers)]
        program.ibo_off, program.tex_off = 2048, 2048 + 64 * program.ibo_cnt

    calls = {
        "GPUOBJ_ALLOC": lambda _, mmapsize, **__: SimpleNamespace(id=0, mmapsize=mmapsize),
        "DRAWCTXT_CREATE": lambda *_, **__: SimpleNamespace(drawctxt_id=0),
        "MAP_USER_MEM": lambda _, hostptr, **__: SimpleNamespace(gpuaddr=hostptr),
        "DEVICE_GETPROPERTY": describe,
        "GPU_COMMAND": run,
    } | dict.fromkeys(("SETPROPERTY", "GPUOBJ_FREE", "SHAREDMEM_FREE"), lambda *_, **__: None)
    patch = pytest.MonkeyPatch()  # never undone, since tinygrad closes its devices at exit
    for name, call in calls.items():
        patch.setattr(ops_qcom.kgsl, f"IOCTL_KGSL_{name}", call)
    file = type("File", (), {"__init__": lambda *_: None, "mmap": staticmethod(new_pages), "munmap": lambda *_: None})
    patch.setattr(ops_qcom, "FileIOInterface", file)
    patch.setattr(ops_qcom, "QCOMCLRenderer", type("QCOMCLRenderer", (OpenCLRenderer,), {}))
    patch.setattr(ops_qcom, "dcache_flush", lambda: SimpleNamespace(fxn=lambda *_: None))
    patch.setattr(ops_qcom.QCOMProgram, "_parse_lib", parse)
    patch.setattr(ops_qcom.QCOMDevice, "synchronize", lambda *_: None)
    return QcomDriver("QCOM"), submitted


def words_of(slot):
    return np.frombuffer(ctypes.string_at(slot.va_addr, slot.size), np.uint32)


def test_written_images_take_the_first_descriptors_whatever_their_order(adreno):
    driver, _ = adreno
    read, written, buffer = driver.allocate(512, 8, 8, 2), driver.allocate(256, 4, 4, 4), driver.allocate(64, 0, 0, 0)
    kernel = driver.load(bytes([1, 1, 1, 0]), "kernel")
    recording = driver.record([(kernel, 3, 64, [(read, 0, False), (buffer, 16, False), (written, 0, True)])])
    words = words_of(recording.slots[0])
    descriptors = words[FIRST_DESCRIPTOR:].reshape(-1, DESCRIPTOR_WORDS)
    assert words[:2].view(np.uint64) == buffer.buffer.va_addr + 16
    assert [each[4:6].view(np.uint64) for each in descriptors[:2]] == [written.buffer.va_addr, read.buffer.va_addr]


def test_a_frame_is_read_where_it_lies(adreno):
    driver, _ = adreno
    frame, kernel = np.zeros(100_000, np.uint8), driver.load(bytes([1, 0, 0, 0]), "kernel")
    recording = driver.record([(kernel, 1, 64, [(driver.allocate(64, 0, 0, 0), 0, False)])])
    mapped = driver.map(frame.ctypes.data, frame.size)
    driver.rebind(recording, 0, (kernel, 1, 64, [(mapped, 0, False)]))
    assert words_of(recording.slots[0])[:2].view(np.uint64) == frame.ctypes.data
    driver.release(mapped)


def test_a_recording_is_one_submission_and_follows_the_memory_for_spills(adreno):
    driver, submitted = adreno
    launch = (driver.load(bytes([1, 0, 0, 0]), "kernel"), 1, 64, [(driver.allocate(64, 0, 0, 0), 0, True)])
    recording, stacks = driver.record([launch] * 5), []
    submitted.clear()
    for spills in (0, 8):
        driver.load(bytes([1, 0, 0, spills]), "later")
        driver.submit(recording)
        stacks.append(driver._device._stack.va_addr % 2**32)
    assert stacks[0] != stacks[1]
    assert [np.count_nonzero(words == stack) for words, stack in zip(submitted, stacks, strict=True)] == [5, 5]
    assert not driver.poll()


def test_nothing_is_left_to_free_after_a_release(adreno, monkeypatch):
    """By then another thread may be using the device."""
    driver, _ = adreno
    memory, kernel = driver.allocate(64, 0, 0, 0), driver.load(bytes([1, 0, 0, 0]), "kernel")
    recording, freed = driver.record([(kernel, 1, 64, [(memory, 0, True)])]), []
    held = [recording.queue.hw_page, recording.arguments.buffer, kernel.program.lib_gpu, memory.buffer]
    monkeypatch.setattr(driver._device, "_gpu_free", freed.append)
    for handle in (recording, kernel, memory):
        driver.release(handle)
    assert freed == held


@pytest.mark.parametrize(("buffers", "threads", "cause"), [(2, 64, "other arguments"), (1, 256, "needs 256 threads")])
def test_a_launch_that_would_go_wrong_is_refused(adreno, buffers, threads, cause):
    driver, _ = adreno
    kernel = driver.load(bytes([buffers, 0, 0, 0]), "kernel")
    with pytest.raises(DeviceError, match=cause):
        driver.record([(kernel, 1, threads, [(driver.allocate(64, 0, 0, 0), 0, True)])])
