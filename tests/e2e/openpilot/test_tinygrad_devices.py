"""tinygrad's names for devices, openpilot's file of them, and the choice between its big and small model."""

import json
import sys

import numpy as np
import pytest
from helpers import camber as program
from helpers import compile_model, make_model
from onnx import helper

import camber

MODELD, DMONITORINGMODELD = (f"openpilot.selfdrive.modeld.{name}" for name in ("modeld", "dmonitoringmodeld"))
COMMA = {
    MODELD: {"default": {"WARP_DEV": "QCOM", "QUEUE_DEV": "QCOM"}, "usbgpu": {"WARP_DEV": "QCOM", "QUEUE_DEV": "AMD"}},
    DMONITORINGMODELD: {"default": {"DEV": "QCOM"}},
}
MIXED = {
    MODELD: {"default": {"WARP_DEV": "CPU", "QUEUE_DEV": "CUDA:63"}, "usbgpu": {"WARP_DEV": "CL", "QUEUE_DEV": "NV"}},
    DMONITORINGMODELD: {"default": {"DEV": "CPU"}},
}


@pytest.fixture(scope="module")
def artifact(tmp_path_factory):
    model = make_model([helper.make_node("Relu", ["x"], ["y"])], {"x": (np.float32, [4])}, ["y"])
    return compile_model(model, tmp_path_factory.mktemp("relu"))


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in ("DEV", "WARP_DEV"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def without_tinygrad(monkeypatch):
    monkeypatch.setitem(sys.modules, "tinygrad", None)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "tg_input_devices.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    return save


@pytest.mark.parametrize(
    ("dev", "device"),
    [
        ("CPU:LLVM", "cpu"),
        ("cpu:clang:x86_64", "cpu"),
        ("LLVM", "cpu"),
        ("CUDA", "cuda"),
        ("CUDA:PTX:sm_90", "cuda"),
        ("CUDA:1", "cuda:1"),
        (":2,3+NV", "cuda:2"),
        ("NVK:1+NV:NAK", "cuda:1"),
        ("QCOM", "tinygrad:QCOM"),
        ("USB+AMD:LLVM", "tinygrad:AMD"),
        ("AMD:0", "tinygrad:AMD"),
        ("AMD:1", "tinygrad:AMD:1"),
        ("CL::IMAGE_PITCH_ALIGNMENT=64", "opencl"),
        ("QCOM;USB+AMD:LLVM", "tinygrad:QCOM"),
        ("", "auto"),
        (":LLVM;CUDA", "auto"),
    ],
)
def test_a_dev_string_maps_to_a_device(saved, dev, device):
    assert camber.choose_model("m.camber", saved({"DEV": dev}), usb_gpu=False).device == device


@pytest.mark.parametrize(
    ("dev", "status", "cause"),
    [
        ("USB+AMD:LLVM", 3, "device 'USB+AMD:LLVM': only its Python package reaches an AMD GPU"),
        ("usb:0+NV;CPU", 3, "through USB"),
        ("METAL", 3, "no counterpart of tinygrad's device 'METAL'"),
        (":63+CUDA", 3, "'cuda:63' is not available"),
        ("A+B+CPU", 2, "is not a tinygrad device"),
        ("CPU;CL:A:B:C", 2, "'CL:A:B:C' is not a tinygrad device"),
        (":1x+CUDA", 2, "not a list of numbers"),
        (":1+", 2, "without naming it"),
    ],
)
def test_a_dev_string_is_refused_by_name(artifact, without_tinygrad, dev, status, cause):
    assert cause in program("bench", artifact, f"--tinygrad-dev={dev}", status=status).stderr
    with pytest.raises(camber.Error) as raised:
        camber.load(artifact, tinygrad_dev=dev)
    assert (cause in str(raised.value), isinstance(raised.value, camber.DeviceError)) == (True, status == 3)


def test_only_the_explicit_option_is_followed(artifact, monkeypatch):
    monkeypatch.setenv("DEV", "USB+AMD")
    assert camber.load(artifact).device == "cpu"
    assert camber.load(artifact, tinygrad_dev="CPU:LLVM").device_reason == "cpu was asked for"
    assert "device    cpu" in program("bench", artifact, "--tinygrad-dev", "CPU:LLVM").stdout
    assert "give one" in program("bench", artifact, "--tinygrad-dev", "CPU", "--device", "cpu", status=2).stderr
    assert "needs --tinygrad-devices" in program("bench", artifact, "--tinygrad-process", "modeld", status=2).stderr
    with pytest.raises(camber.Error, match="give one"):
        camber.load(artifact, "cpu", tinygrad_dev="CPU")


def test_the_program_takes_a_process_from_the_file(artifact, saved):
    def bench(content, *flags, status=0):
        done = program("bench", artifact, "--tinygrad-devices", saved(content), *flags, status=status)
        return done.stdout + done.stderr

    assert "device    cpu" in bench(MIXED, "--tinygrad-process", "dmonitoringmodeld")
    assert "'cuda:63' is not available" in bench(MIXED, "--tinygrad-process", "modeld", status=3)
    assert "its processes differ" in bench(MIXED, status=2)
    assert "no process 'odeld'" in bench(MIXED, "--tinygrad-process", "odeld", status=2)
    assert "opencl" in bench(COMMA, status=3)
    assert "device    cpu" in bench(b'\xef\xbb\xbf{\r\n"DEV": "CPU:LLVM"}\r\n')


@pytest.mark.parametrize("key", [MODELD, MODELD.removeprefix("openpilot.")])
@pytest.mark.parametrize("process", ["modeld", "selfdrive.modeld.modeld", MODELD])
def test_a_process_has_several_spellings(saved, key, process):
    file = saved({key: MIXED[MODELD], DMONITORINGMODELD: MIXED[DMONITORINGMODELD]})
    choice = camber.choose_model("m.camber", file, process, usb_gpu=False)
    assert (choice.device, choice.warp_device) == ("cuda:63", "cpu")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is not JSON"),
        (b'{"DEV": "CPU",\n}', "line 2"),
        ('{"DEV": "CPU"}'.encode("utf-16"), "not UTF-8"),
        (b"[" * 100_000 + b"]" * 100_000, "not a JSON object"),
        ({}, "not a JSON object with something in it"),
        ({"DEV": 3}, "DEV is not a string"),
        ({MODELD: "CPU"}, "modeld' is not a JSON object"),
        ({MODELD: {"usbgpu": {"DEV": "CPU"}}}, "has no default profile"),
        ({MODELD: {"default": {"WARP_DEV": "CPU"}}}, "neither QUEUE_DEV nor DEV"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_file_is_named_with_its_fault(artifact, saved, content, cause):
    said = program("bench", artifact, "--tinygrad-devices", saved(content), status=2).stderr
    assert "tg_input_devices.json': " in said
    assert cause in said


@pytest.mark.parametrize(
    ("vendor", "product", "is_present"),
    [("add1", "0001", True), ("3801", "0001", True), ("add1", "0002", False), ("174c", "2463", False)],
)
def test_the_usb_gpu_is_found_in_sysfs(tmp_path, vendor, product, is_present):
    assert not camber.usb_gpu_present(tmp_path)
    entries = {"1-0:1.0": (), "1-1": (b"\xff", b""), "1-2": (b"add1",), "4-1": (vendor.encode(), product.encode())}
    for name, ids in entries.items():
        (folder := tmp_path / "bus" / "usb" / "devices" / name).mkdir(parents=True)
        for file, value in zip(("idVendor", "idProduct"), ids, strict=False):
            (folder / file).write_bytes(value + b"\n")
    assert camber.usb_gpu_present(tmp_path) == is_present


@pytest.mark.parametrize(
    ("profiles", "usb_gpu", "has_big", "devices", "reason"),
    [
        (None, False, True, ("auto", None), "there is no USB GPU"),
        (None, True, True, ("auto", None), "only where tinygrad can be imported"),
        (COMMA, True, True, ("opencl", "opencl"), "only where tinygrad can be imported"),
        ({"DEV": "CPU"}, True, True, ("cpu", None), "only where tinygrad can be imported"),
        (MIXED, True, False, ("cuda:63", "cpu"), "there is no big_driving.camber"),
    ],
)
def test_the_small_model_is_taken_with_a_reason(
    without_tinygrad, tmp_path, saved, profiles, usb_gpu, has_big, devices, reason
):
    if has_big:
        (tmp_path / "big_driving.camber").touch()
    choice = camber.choose_model(tmp_path / "driving.camber", profiles and saved(profiles), usb_gpu=usb_gpu)
    assert choice == camber.ModelChoice(tmp_path / "driving.camber", *devices, False, choice.reason)
    assert reason in choice.reason


@pytest.mark.parametrize(("profiles", "warp_device"), [(None, None), (COMMA, "tinygrad:QCOM")])
def test_the_big_model_is_taken_on_the_usb_gpu(tmp_path, saved, profiles, warp_device):
    small, file = tmp_path / "driving.camber", profiles and saved(profiles)
    assert camber.choose_model(small, file, usb_gpu=True).reason == "there is no big_driving.camber"
    (big := tmp_path / "big_driving.camber").touch()
    choice = camber.choose_model(small, file, usb_gpu=True)
    assert choice == camber.ModelChoice(big, "tinygrad:AMD", warp_device, True, choice.reason)


@pytest.mark.parametrize("profiles", [None, {DMONITORINGMODELD: COMMA[DMONITORINGMODELD]}, {MODELD: {"other": {}}}])
@pytest.mark.parametrize(
    ("variables", "has_adreno", "device", "warp_device"),
    [
        ({}, False, "auto", None),
        ({}, True, "tinygrad:QCOM", "tinygrad:QCOM"),
        ({"DEV": "CUDA;USB+AMD"}, True, "cuda", "cuda"),
        ({"DEV": "USB+AMD"}, True, "tinygrad:AMD", None),
        ({"WARP_DEV": "CPU"}, True, "tinygrad:QCOM", "cpu"),
    ],
)
def test_without_a_file_or_a_profile_the_machine_decides(
    tmp_path, saved, monkeypatch, profiles, variables, has_adreno, device, warp_device
):
    (tmp_path / "big_driving.camber").touch()
    monkeypatch.setattr("camber._devices.ADRENO", tmp_path if has_adreno else tmp_path / "absent")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    file = saved(profiles) if profiles else tmp_path / "absent.json"
    choices = [camber.choose_model(tmp_path / "driving.camber", file, usb_gpu=present) for present in (False, True)]
    assert [(each.device, each.warp_device) for each in choices] == [
        (device, warp_device),
        ("tinygrad:AMD", warp_device),
    ]


@pytest.mark.parametrize("key", ["usbgpu", "chestnut"])
def test_the_big_model_is_taken_where_its_profile_can_be_followed(tmp_path, saved, key):
    (big := tmp_path / "big_driving.camber").touch()
    file = saved({MODELD: {"default": MIXED[MODELD]["default"], key: MIXED[MODELD]["usbgpu"]}})
    choice = camber.choose_model(tmp_path / "driving.camber", file, usb_gpu=True)
    assert choice == camber.ModelChoice(big, "cuda", "opencl", True, choice.reason)


def test_the_big_model_may_be_in_chunks_but_must_have_them_all(tmp_path, saved):
    file = saved({MODELD: MIXED[MODELD]})
    (tmp_path / "big_driving.camber.chunkmanifest").write_text("2")
    (tmp_path / "big_driving.camber.chunk01of02").touch()
    choice = camber.choose_model(tmp_path / "driving.camber", file, usb_gpu=True)
    assert not choice.is_big
    assert "big_driving.camber.chunk02of02" in choice.reason
    (tmp_path / "big_driving.camber.chunk02of02").touch()
    assert camber.choose_model(tmp_path / "driving.camber", file, usb_gpu=True).path == tmp_path / "big_driving.camber"
