"""The cross-built program and wheel under qemu. The Makefile also runs other files' tests there."""

import json
import re
import shutil
import sys
from pathlib import Path

import arm_loops
import numpy as np
import pytest
from helpers import PACKAGE_ON_PATH, ROOT, assert_matches, camber, compile_model, run_artifact, run_tool
from installations import ZIG, built_wheels, conda_prefix
from test_targets import X, two_layers

BUILD = ROOT / "build-aarch64"
EMULATOR = ["qemu-aarch64", "-cpu", "cortex-a53", "-L", "/usr/aarch64-linux-gnu"]
BOTH_TARGETS = ("--target", "host", "--target", "aarch64")

pytestmark = pytest.mark.skipif(not (BUILD / "camber").exists(), reason="`make test-aarch64` has not built the program")


def emulated(*arguments, program=BUILD / "camber", **options):
    return run_tool(*EMULATOR, program, *arguments, **options)


def check_needs_only_the_c_and_cpp_libraries(binary):
    needed = set(re.findall(r"NEEDED.*\[(\S+?)\.so", run_tool("readelf", "--dynamic", binary).stdout))
    glibc = {"ld-linux-aarch64", "libc", "libm", "libdl", "libpthread"}  # the last two joined libc only in 2.34
    assert {"libc"} <= needed <= glibc | {"libstdc++", "libgcc_s"}


@pytest.fixture(scope="module")
def artifact(tmp_path_factory):
    """Beside it lie its inputs and this machine's outputs."""
    path = compile_model(two_layers(), tmp_path_factory.mktemp("aarch64"), *BOTH_TARGETS)
    run_artifact(path, {"x": X})
    return path


def check_commands(program, artifact):
    check_needs_only_the_c_and_cpp_libraries(program)
    np.savez_compressed(given := artifact.with_name("deflated.npz"), x=X)
    verdict = emulated(
        "verify", artifact, "--inputs", given, "--golden", artifact.with_suffix(".out.npz"), program=program
    )
    assert verdict.stdout.endswith("verified on cpu (aarch64)\n")
    report = json.loads(emulated("bench", artifact, "--runs", 2, "--threads", 2, "--json", program=program).stdout)
    assert (report["target"], report["threads"], report["runs"]) == ("aarch64", 2, 2)
    assert "aarch64" in json.loads(emulated("inspect", artifact, "--json", program=program).stdout)["targets"]
    assert json.loads(emulated("devices", "--json", program=program).stdout)[-1]["targets"] == ["aarch64"]


def test_the_program_verifies_times_and_inspects(artifact):
    check_commands(BUILD / "camber", artifact)


def test_the_program_says_what_it_lacks(artifact):
    model = artifact.with_suffix(".onnx")
    for command in ("compile", "demo", "overlay", "replay", "retarget", "tank"):
        assert "has only the runtime" in emulated(command, model, "-o", "never", status=3).stderr
    assert "has no compiler" in emulated("verify", artifact, "--onnx", model, status=3).stderr
    assert "has no compiler" in emulated("inspect", model, status=3).stderr
    assert "retarget" not in emulated("--help").stdout


def test_without_float16_fast_gives_the_bits_of_exact(artifact, tmp_path):
    fast = compile_model(artifact.with_suffix(".onnx"), tmp_path, "--target", "aarch64", "--precision", "fast")
    for name, path, threads in (("exact", artifact, 1), ("fast", fast, 3)):
        given, taken = artifact.with_suffix(".in.npz"), tmp_path / f"{name}.npz"
        emulated("run", path, "--inputs", given, "--outputs", taken, "--threads", threads)
    assert (tmp_path / "exact.npz").read_bytes() == (tmp_path / "fast.npz").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("name", arm_loops.LAYERS)
@pytest.mark.parametrize("target", ["aarch64", "aarch64+fp16=fast"])
def test_inner_loops_keep_their_tiles_in_registers(name, target, tmp_path):
    loops = arm_loops.hot_loops(arm_loops.compile_layer(arm_loops.LAYERS[name], target, tmp_path))
    assert {loop.spills for loop in loops if not loop.divisions} == {0}


@pytest.mark.slow
def test_float16_multiplies_faster_by_the_model_of_a_cortex_a76(tmp_path):
    def best_rate(target):
        loops = arm_loops.hot_loops(arm_loops.compile_layer(arm_loops.LAYERS["product, float32"], target, tmp_path))
        return max(loop.products / loop.cycles("neoverse-n1") for loop in loops)

    assert best_rate("aarch64+fp16=fast") >= 1.6 * best_rate("aarch64")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The folder that holds the wheel's package."""
    wheel, folder = built_wheels("*-abi3-*_aarch64")[-1], tmp_path_factory.mktemp("site")
    device = ["--python-version", "3.12", "--platform", "manylinux_2_28_aarch64", "--no-compile"]
    run_tool(sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--target", folder, *device, wheel)
    for module in ("_native", "_compiler"):
        check_needs_only_the_c_and_cpp_libraries(folder / f"camber/{module}.abi3.so")
    return folder


@pytest.fixture(scope="module")
def python():
    """The command of an Arm Python with NumPy, on the oldest glibc that the wheel promises."""
    prefix = conda_prefix("aarch64", "python=3.14", "sysroot_linux-aarch64=2.28", platform="linux-aarch64")
    device = ["--python-version", "3.14", "--platform", "manylinux_2_28_aarch64", "--only-binary", ":all:"]
    if not (folder := prefix / "lib/python3.14/site-packages").joinpath("numpy").exists():
        run_tool(sys.executable, "-m", "pip", "install", "--no-compile", "--target", folder, *device, "numpy")
    system = prefix / "aarch64-conda-linux-gnu/sysroot"
    return [shutil.which("qemu-aarch64"), "-cpu", "cortex-a53", "-L", system, prefix / "bin/python3.14"]


@pytest.mark.slow
def test_the_wheels_program(site, artifact):
    check_commands(site / "camber/bin/camber", artifact)


@pytest.mark.slow
def test_the_wheel_compiles_what_this_machine_does(site, python, artifact, tmp_path):
    """qemu lets it start this machine's zig."""
    model, env = artifact.with_suffix(".onnx"), {"CAMBER_CLANG": str(ZIG), "CAMBER_CACHE_DIR": str(tmp_path)}
    call = f"import camber; camber.compile({str(model)!r}, 'there.camber', ['aarch64'])"
    run_tool(*python, "-c", call, cwd=tmp_path, env=env | {"PYTHONPATH": str(site)})
    camber("compile", model, "-o", tmp_path / "here.camber", "--target=aarch64", env={"CAMBER_CLANG": str(ZIG)})
    assert (tmp_path / "there.camber").read_bytes() == (tmp_path / "here.camber").read_bytes()


@pytest.mark.slow
def test_the_wheel_steps_both_pipelines_as_this_machine_does(site, python, standin, tmp_path):
    artifacts = [
        compile_model(standin("driving_supercombo"), tmp_path, "--openpilot", *BOTH_TARGETS),
        compile_model(standin("dmonitoring_model"), tmp_path, "--openpilot", *BOTH_TARGETS),
        compile_model(standin("driving_policy"), tmp_path, *BOTH_TARGETS),
    ]
    script = Path(__file__).with_name("step_pipelines.py")
    run_tool(sys.executable, script, tmp_path / "here.npz", *artifacts, env=PACKAGE_ON_PATH)

    (home := tmp_path / "home").mkdir(mode=0o555)
    bare = [shutil.which("env"), "-i", f"HOME={home}", f"PATH={home}", f"PYTHONPATH={site}"]
    assert run_tool(*bare, *python, "-B", script, tmp_path / "there.npz", *artifacts, cwd=home).stdout == "aarch64\n"
    assert not list(home.iterdir())  # root could have written there all the same
    assert_matches(dict(np.load(tmp_path / "there.npz")), dict(np.load(tmp_path / "here.npz")))
