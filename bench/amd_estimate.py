#!/usr/bin/env python3
"""Estimate, on paper, a model's step on comma's USB GPU. Nothing runs on a GPU.

    amd_estimate.py MODEL.onnx [camber compile's flags]

The launches, bytes and registers are those that the runtime hands to a driver. Instructions are counted in the machine
code of each fusion group, with every branch taken as run and every loop at its group's largest trip count. It needs
llvm-objdump, which `tools/setup.sh llvm-tools` installs.
"""

import argparse
import functools
import itertools
import math
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import measured
import numpy as np
from common import PROGRAM, ROOT

sys.path.insert(0, str(ROOT / "build" / "python"))
import camber

CHIP = "gfx1200"
LANES, SIMDS_IN_UNIT, WAVES_IN_SIMD, REGISTERS_IN_SIMD, SHARED_BYTES = 32, 2, 16, 1536, 64 << 10
CYCLES = {"v_wmma": 16, "v_(exp|log|rcp|rsq|sqrt)_f32": 4, r"v_\w+_f64": 32, "v_mul_(lo|hi)_[ui]32|v_mad_co": 4}

# Assumed, on the slow side of the smallest card with this chip.
COMPUTE_UNITS, HERTZ, MEMORY_BYTES_PER_SECOND, CACHE_BYTES_PER_CYCLE = 28, 2.4e9, 200e9, 32
LOAD_SECONDS, LAUNCH_SECONDS = 0.4e-6, 5e-6
USB_BYTES_PER_SECOND, USB_CALL_SECONDS = 200e6, 1e-3


def output_of(*command: object, source: str = "") -> str:
    return subprocess.run(list(map(str, command)), input=source, stdout=subprocess.PIPE, text=True, check=True).stdout


@functools.cache
def llvm(tool: str) -> str:
    return tool + output_of(ROOT / "tools" / "setup.sh", "llvm-suffix").strip()


class Listener(camber.Driver):
    """Runs nothing, and notes what it is asked. It takes no offsets, so each tensor's size shows."""

    name, description, targets, has_float64 = "paper:0", "nothing", (f"amd:{CHIP}",), True

    def __init__(self) -> None:
        self.objects: dict[str, bytes] = {}
        self.launches: list[camber.Launch] = []
        self.transfers: list[int] = []

    def allocate(self, size: int, width: int, height: int, channel_bytes: int) -> int:
        return size

    def write(self, memory: int, offset: int, data: memoryview) -> None:
        self.transfers.append(len(data))

    read = write

    def load(self, binary: bytes, symbol: str) -> str:
        self.objects[symbol] = binary
        return symbol

    def record(self, launches: list[camber.Launch]) -> list[camber.Launch]:
        return launches

    def submit(self, recording: list[camber.Launch]) -> None:
        self.launches += recording
        self.transfers.append(0)

    def poll(self) -> bool:
        return True

    def ignore(self, *_: Any, **__: Any) -> None:
        pass

    rebind = wait = release = ignore


@dataclass
class Wave:
    """What one wave of a fusion group does."""

    cycles: int = 0
    loaded_bytes: int = 0
    waits: int = 0  # for memory, one after another
    loop: tuple[int, int] = (0, 0)  # the instructions of its longest loop, and the WMMAs among them


def wave_of(code_object: Path, trips: int) -> Wave:
    listing = output_of(llvm("llvm-objdump"), "--disassemble", f"--mcpu={CHIP}", code_object)
    code = [
        (name, operands, int(address, 16))
        for name, operands, address in re.findall(r"^\t(\w+) *(.*?) *// (\w+):", listing, re.MULTILINE)
        if name != "s_code_end"
    ]
    backward = [(end, int(by)) for name, by, end in code if name.startswith("s_cbranch") or name == "s_branch"]
    ends = {end + 4 + 4 * (by - 2**16): end for end, by in backward if by >= 2**15}
    wave, is_loading = Wave(), False
    for name, _, address in code:
        times = trips if any(start <= address <= end for start, end in ends.items()) else 1
        wave.cycles += times * next((cycles for kind, cycles in CYCLES.items() if re.match(kind, name)), 1)
        if load := re.fullmatch(r"global_load\w*_[biu](\d+)", name):
            wave.loaded_bytes += times * LANES * int(load[1]) // 8
            is_loading = True
        elif is_loading and name.startswith("s_wait_loadcnt"):
            wave.waits, is_loading = wave.waits + times, False
    for start, end in ends.items():
        names = [name for name, _, address in code if start <= address <= end]
        wave.loop = max(wave.loop, (len(names), sum(name.startswith("v_wmma") for name in names)))
    return wave


def groups_in(file: Path) -> list[tuple[str, int | None, Wave]]:
    """Each one's micro-kernel, the block at which the next starts, and its wave. Each is compiled alone."""
    source, groups = file.read_text(), []
    calls = list(re.finditer(r"^  (?:else )?(?:if \(block < (\d+)\) )?((\w+)\(block - .*)$", source, re.MULTILINE))
    for call in calls:
        function = source[source.index(f"FUNCTION void {call[3]}") :].partition("\n}\n")[0]
        trips = max(map(int, re.findall(r"(?:inner|outer) < (\d+);", function)), default=1)
        flags = f"-x hip --offload-device-only --no-gpu-bundle-output --offload-arch={CHIP} -nogpuinc -nogpulib"
        flags += " -mcumode -std=c++20 -O2 -w -ffp-contract=off -fwrapv -fno-strict-aliasing"
        alone, built = file.with_name("alone.cpp"), file.with_name("alone.hsaco")
        alone.write_text(f"{source[: calls[0].start()]}{call[2]}\n}}\n")
        output_of(llvm("clang"), *flags.split(), "-I", file.parent, "-c", alone, "-o", built)
        groups.append((call[3].rpartition("_")[0], int(call[1]) if call[1] else None, wave_of(built, trips)))
    return groups


def resources_of(code_object: bytes, folder: Path) -> dict[str, int]:
    (file := folder / "kernel.hsaco").write_bytes(code_object)
    notes = output_of(llvm("llvm-readelf"), "--notes", file)
    return {key: int(value) for key, value in re.findall(r"\.(\w+): +(\d+)$", notes, re.MULTILINE)}


def resident_blocks(resources: dict[str, int], waves: int) -> int:
    by_registers = min(WAVES_IN_SIMD, REGISTERS_IN_SIMD // (24 * math.ceil(resources["vgpr_count"] / 24)))
    return min(by_registers * SIMDS_IN_UNIT // waves, SHARED_BYTES // max(resources["group_segment_fixed_size"], 1))


def estimate(listener: Listener, folder: Path) -> str:
    """Prints the details, and returns their sums as a table."""
    sources = {re.findall(r"KERNEL\(\d+\) (\w+)", file.read_text())[0]: file for file in folder.glob("*/*.hip")}
    resources = {symbol: resources_of(code, folder) for symbol, code in listener.objects.items()}
    groups = {symbol: groups_in(file) for symbol, file in sources.items()}
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    for symbol, blocks, threads, arguments in listener.launches:
        waves, parts = threads // LANES, groups.get(symbol, [("NaN guard", None, Wave(50, 128, 2))])
        starts = [0, *(end or blocks for _, end, _ in parts)]
        shares = [
            (end - start, wave) for (start, end), (*_, wave) in zip(itertools.pairwise(starts), parts, strict=True)
        ]
        turns = math.ceil(blocks / COMPUTE_UNITS)
        cycles, loaded, waits = (
            sum(count * getattr(wave, field) for count, wave in shares) / blocks
            for field in ("cycles", "loaded_bytes", "waits")
        )
        limits = {
            "issue": turns * waves * cycles / SIMDS_IN_UNIT / HERTZ,
            "cache": turns * waves * loaded / CACHE_BYTES_PER_CYCLE / HERTZ,
            "memory": sum(size for size, _, _ in arguments) / MEMORY_BYTES_PER_SECOND,
            "latency": math.ceil(turns / resident_blocks(resources[symbol], waves)) * waits * LOAD_SECONDS,
        }
        totals = {"overlapped": max(limits.values()), "in turn": sum(limits.values())}
        row = rows[max(zip(shares, parts, strict=True), key=lambda each: each[0][0] * each[0][1].cycles)[1][0]]
        row.update({"launches": 1})
        for name, seconds in (limits | {name: each + LAUNCH_SECONDS for name, each in totals.items()}).items():
            row[name] += round(seconds * 1e9)
    rows["all"] = sum(rows.values(), Counter())

    columns = ("issue", "cache", "memory", "latency", "overlapped", "in turn")
    print(f"{'estimated ms':16}{'launches':>9}", *(f"{name:>11}" for name in columns))
    for family, row in sorted(rows.items(), key=lambda item: item[1]["in turn"]):
        print(f"{family:16}{row['launches']:9}", *(f"{row[name] / 1e6:11.2f}" for name in columns))
    usb = sum(listener.transfers) / USB_BYTES_PER_SECOND + len(listener.transfers) * USB_CALL_SECONDS
    print(f"USB: {sum(listener.transfers)} bytes in at most {len(listener.transfers)} calls, {usb * 1e3:.1f} ms")
    named = sum(size for *_, arguments in listener.launches for size, _, _ in arguments)
    print(f"the launches' arguments: {named / 1e6:.0f} MB")
    spilling = sum(each["private_segment_fixed_size"] > 0 for each in resources.values())
    registers = max(each["vgpr_count"] for each in resources.values())
    resident = [
        resident_blocks(resources[symbol], threads // LANES) * threads // LANES // SIMDS_IN_UNIT
        for symbol, _, threads, _ in listener.launches
    ]
    print(f"kernels: {len(resources)}, of which {spilling} spill; at most {registers} vector registers")
    print(f"waves that fit a SIMD, of {WAVES_IN_SIMD}: {min(resident)} to {max(resident)}")
    loops = sorted({wave.loop for each in groups.values() for *_, wave in each if wave.loop[1]})
    print("WMMA loops, as instructions/WMMAs:", *(f"{count}/{wmmas}" for count, wmmas in loops))
    low, high = (rows["all"][name] / 1e6 + usb * 1e3 for name in columns[-2:])
    launches = rows["all"]["launches"]
    times = [*(rows["all"][name] / 1e6 for name in columns[:4]), launches * LAUNCH_SECONDS * 1e3, usb * 1e3]
    heads = ("Instructions", "Caches", "Memory", "Waiting for loads", "Launches", "USB", "A step")
    sums = [f"{launches} launches", *(f"{each:.1f}" for each in times), f"{low:.0f} to {high:.0f}"]
    return measured.table((f"Estimated ms on `amd:{CHIP}`", *heads), [sums])


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__, allow_abbrev=False)
    parser.add_argument("--write-docs", action="store_true", help="put the estimate into docs/benchmarks.md")
    arguments, of_compile = parser.parse_known_args()
    if not of_compile:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as name:
        folder, listener = Path(name), Listener()
        artifact = folder / "model.camber"
        output_of(PROGRAM, "compile", *of_compile, "-o", artifact, f"--target=amd:{CHIP}=fast", "--dump", folder)
        camber.plug_in(listener)
        model = camber.load(artifact, listener.name)
        for _ in range(2):
            listener.launches, listener.transfers = [], []
            model.run({name: np.zeros(spec.shape, spec.dtype) for name, spec in model.inputs.items()})
        measured.publish(arguments, "amd_estimate", estimate(listener, folder))


if __name__ == "__main__":
    main()
