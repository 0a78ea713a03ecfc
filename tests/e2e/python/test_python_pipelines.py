"""NV12Layout, warp, Driving and DriverMonitor, against the NumPy reference."""

import pickle

import numpy as np
import openpilot_reference as reference
import pytest
from cameras import batched, vision_buf
from helpers import assert_matches, race
from make_generations import G4_INPUTS, HEADS, floats
from openpilot_models import compile_openpilot, noise_frames, save_models

import camber

WIDTH, HEIGHT = 320, 200
PACKED = camber.NV12Layout(WIDTH, HEIGHT)
FRAMES = noise_frames(7, WIDTH, HEIGHT)
NV12 = vision_buf(FRAMES[0]).data
MATRIX = reference.warp_matrix(FRAMES[0][0], 400, reference.NARROW_VIEW, (0.01, 0.02, -0.03))


def test_layouts():
    comma = camber.NV12Layout.comma(1928, 1208)
    assert (comma.stride, comma.y_height, comma.uv_offset, comma.size) == (2048, 1216, 2490368, 4804608)
    assert camber.NV12Layout.of(vision_buf(FRAMES[0], 384, 224)) == camber.NV12Layout(WIDTH, HEIGHT, 384, 224) != PACKED
    for layout in (comma, PACKED):
        assert (copy := pickle.loads(pickle.dumps(layout))) == layout
        assert copy.size == layout.size
    for arguments, cause in (((3, 2), "even"), ((2**70, 2), "width"), ((4, 2, 2), "stride"), ((4.0, 2), "whole")):
        with pytest.raises(camber.Error, match=cause):
            camber.NV12Layout(*arguments)


@pytest.mark.parametrize(
    "frame",
    [NV12, NV12.tobytes(), bytearray(NV12), NV12.reshape(-1, WIDTH), np.repeat(NV12, 2)[::2], vision_buf(FRAMES[0])],
    ids=["array", "bytes", "bytearray", "rows", "strided", "vision-buf"],
)
def test_a_frame_is_any_buffer(frame):
    expected = reference.six_planes(FRAMES[0], 400, reference.NARROW_VIEW, (0.01, 0.02, -0.03))
    np.testing.assert_array_equal(camber.warp(frame, PACKED, MATRIX), expected, strict=True)


@pytest.mark.parametrize(
    "frame",
    [
        np.zeros((HEIGHT, WIDTH, 3), np.uint8),
        np.zeros((HEIGHT, WIDTH, 3), np.uint8)[..., ::-1],
        np.zeros((1, 3, HEIGHT, WIDTH), np.uint8),
        memoryview(np.zeros((HEIGHT, WIDTH, 4), np.uint8)),
        np.zeros((HEIGHT, 3 * WIDTH), np.uint8),
        np.zeros((HEIGHT * 3 // 2, WIDTH + 64), np.uint8),
        NV12.reshape(-1, WIDTH).T,
    ],
    ids=["bgr", "reversed", "planes", "buffer", "bgr-rows", "other-stride", "transposed"],
)
def test_an_array_that_contradicts_the_layout_is_refused(small_pipeline, frame):
    for layout in (PACKED, camber.NV12Layout(WIDTH, HEIGHT, WIDTH)):
        driving = camber.Driving(small_pipeline("G4")[1], layout, 400, 200)
        for function, *arguments in (
            (camber.warp, frame, layout, MATRIX),
            (camber.warp, frame, layout, None, (8, 8), "rgb"),
            (driving.step, frame),
            (driving.step, NV12, frame),
            (camber.DriverMonitor(small_pipeline("cabin")[1], layout, 400).step, frame),
        ):
            with pytest.raises(camber.Error, match=r"the shape \[.*\] is no 320x200 NV12 frame"):
                function(*arguments)


def test_rows_of_the_stride_are_taken_and_no_stride_is_suggested_for_a_picture():
    rows, layout = np.pad(NV12.reshape(-1, WIDTH), ((0, 0), (0, 64))), camber.NV12Layout(WIDTH, HEIGHT, WIDTH + 64)
    for frame in (rows, rows[None], rows[..., None], rows.reshape(1, -1)):
        np.testing.assert_array_equal(camber.warp(frame, layout, MATRIX), camber.warp(NV12, PACKED, MATRIX))
    with pytest.raises(camber.Error, match=r"another pixel format, so check the layout's$"):
        camber.warp(bytes(3 * WIDTH * HEIGHT), PACKED, MATRIX)


def test_luma_warps():
    shift, luma = np.float32([[1, 0, -2], [0, 1, 0], [0, 0, 1]]), FRAMES[0][0]
    filled = camber.warp(NV12, PACKED, shift, (5, 3), "luma", 16)
    np.testing.assert_array_equal(filled, reference.sample(luma, shift, 5, 3, 16).reshape(1, 15), strict=True)
    halfway = camber.warp(NV12, PACKED, [[1, 0, 0.5], [0, 1, 0], [0, 0, 1]], (4, 1), "luma", interpolation="bilinear")
    np.testing.assert_array_equal(halfway[0], (luma[0, :4].astype(int) + luma[0, 1:5] + 1) // 2)


def test_pictures():
    red = vision_buf([np.full(plane.shape, value) for plane, value in zip(FRAMES[0], (81, 90, 240), strict=True)])
    plain = camber.warp(red, PACKED, None, (8, 4), "rgb")
    assert (plain.dtype, plain.shape, plain[0, :, 0, 0].tolist()) == (np.uint8, (1, 3, 4, 8), [254, 0, 0])
    options = {"fit": "letterbox", "channels_last": True, "mean": (0, 10, 20), "std": 2}
    boxed = camber.warp(red, PACKED, None, (16, 16), "bgr", 100, **options)
    assert (boxed.dtype, boxed.shape) == (np.float32, (1, 16, 16, 3))
    assert camber.placement(PACKED, (16, 16)) == (0, 3, 16, 10)
    np.testing.assert_allclose(boxed[0, 2:4, 0], [[50, 45, 40], [0, -5, 117.2]], atol=0.1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"frame": NV12[:-1]}, "has 96000 bytes, not 95999"),
        ({"frame": NV12.astype(np.float32)}, "buffer of bytes"),
        ({"frame": None}, "buffer of bytes"),
        ({"layout": (WIDTH, HEIGHT)}, "FrameLayout"),
        ({"matrix": np.eye(2)}, "matrix must be 3x3 numbers"),
        ({"size": (5, 4)}, "even"),
        ({"size": (10**6, 4)}, "size must be from 1"),
        ({"planes": "cmyk"}, "planes is one of"),
        ({"planes": "rgb", "matrix": None, "mean": 1, "dtype": np.uint8}, "cannot be normalised"),
        ({"planes": "luma", "fill": 256}, "fill must be from 0 to 255"),
        ({"fill": 16}, "takes no fill"),
        ({"mean": 1}, "applies only"),
        ({"device": "cuda:63"}, "cuda"),
    ],
)
def test_a_wrong_warp_is_named(change, cause):
    with pytest.raises(camber.Error, match=cause):
        camber.warp(**{"frame": NV12, "layout": PACKED, "matrix": MATRIX} | change)


def test_driving_follows_the_reference_and_its_results_last(small_pipeline):
    paths, artifact = small_pipeline("G2a")
    wide_layout = camber.NV12Layout(WIDTH, HEIGHT, 384, 224)
    driving = camber.Driving(artifact, PACKED, 400, 150, wide_layout=wide_layout, threads=2)
    expected, results = reference.Driving(paths, 400, 150), []
    assert driving.output_slices["meta"] == slice(0, 55)
    for step, (road, wide) in enumerate(zip(FRAMES, reversed(FRAMES), strict=True)):
        given = ((0.001 * step, 0.02, -0.01), step // 2, step > 3, 3.0 * step)
        result = driving.step(vision_buf(road).data, vision_buf(wide, 384, 224).data, *given)
        results.append((result, batched(expected.step(road, wide, *given))))
    del driving
    for result, wanted in results:
        assert_matches(result, wanted)


def test_a_failed_step_leaves_no_trace_and_gaps_are_counted(small_pipeline):
    driving = camber.Driving(small_pipeline("G4")[1], PACKED, 400, 150)
    clean = [driving.step(NV12, desire=3, frame_id=frame_id) for frame_id in (5, 9)]
    assert [result["dropped_frames"].tolist() for result in clean] == [[0], [3]]
    driving.reset()
    driving.step(NV12, desire=3, frame_id=5)
    for change, kind, cause in (
        ({"action_t": (np.nan, 0.3)}, camber.NonFiniteError, "action time"),
        ({"calib": (0, np.inf, 0)}, camber.NonFiniteError, "calibration"),
        ({"transforms": np.full((2, 3, 3), np.nan)}, camber.NonFiniteError, "transform"),
        ({"wide": NV12[1:]}, camber.Error, "95999"),
        ({"wide": NV12.view(np.uint16)}, camber.Error, "buffer of bytes"),
        ({"desire": 8}, camber.Error, "from 0 to 7, not 8"),
        ({"desire": -1}, camber.Error, "from 0 to 7, not -1"),
        ({"lateral_delay": -0.1}, camber.Error, "lateral delay is 0 seconds or more"),
        ({"longitudinal_delay": -0.1}, camber.Error, "longitudinal delay is 0 seconds or more"),
        ({"action_t": (0.3, -1)}, camber.Error, "action time is 0 seconds or more"),
        ({"desire": 1.0}, camber.Error, "desire must be a whole number"),
        ({"calib": (0, 0, 10**400)}, camber.Error, "calib must be 3 numbers"),
        ({"calib": (0, 0)}, camber.Error, "calib must be 3 numbers"),
        ({"desire": np.eye(8)[3]}, camber.Error, "desire must be a whole number"),
        ({"right_hand_drive": np.ones(2)}, camber.Error, "True or False"),
        ({"speed": "9"}, camber.Error, "speed must be a number"),
        ({"transforms": MATRIX}, camber.Error, "2x3x3"),
        ({"frame_id": -1}, camber.Error, "frame_id"),
        ({"inputs": {"nav": 1}}, camber.Error, "no input 'nav'"),
        ({"inputs": {"desire": [0] * 8}}, camber.Error, "cannot be set by name"),
    ):
        with pytest.raises(kind, match=cause):
            driving.step(NV12, **change)
    assert_matches(driving.step(NV12, desire=3, frame_id=9), clean[1], 0)


def test_every_form_of_an_argument_means_the_same(small_pipeline):
    driving, pair = camber.Driving(small_pipeline("G4")[1], PACKED), np.stack([MATRIX, MATRIX.T])
    plain = {"road": NV12, "transforms": pair, "action_t": (0.25, 1), "desire": 2, "right_hand_drive": True}
    expected = driving.step(**plain)
    for change in (
        {"road": NV12.tobytes()},
        {"road": np.asfortranarray(NV12.reshape(-1, WIDTH))},
        {"road": vision_buf(FRAMES[0])},
        {"transforms": (MATRIX, MATRIX.T)},
        {"transforms": pair.astype(np.float64)},
        {"transforms": pair.astype(">f4")},
        {"transforms": pair.tolist()},
        {"action_t": np.float16([[0.25, 1]])},
        {"desire": np.uint8(2), "right_hand_drive": np.True_},
    ):
        driving.reset()
        assert_matches(driving.step(**plain | change), expected, 0)


def test_a_pipeline_refuses_a_second_thread(small_pipeline):
    driving = camber.Driving(small_pipeline("G4")[1], PACKED, 400)
    assert race(lambda: driving.step(NV12))[1] == ["the session is in use by another thread; give each thread its own"]


def test_other_inputs_and_settings(tmp_path):
    paths = save_models([(G4_INPUTS | {"nav": floats(1, 2)}, HEADS | {"action": 4})], tmp_path)
    artifact = compile_openpilot(paths, tmp_path)
    driving = camber.Driving(artifact, PACKED, 400, settings={"action": "curvature-x100", "long_smooth": 0})
    with pytest.raises(camber.NonFiniteError):
        driving.step(NV12, inputs={"nav": [[np.nan, 0]]})
    result = driving.step(NV12, speed=10, inputs={"nav": np.float16([[1, 2]])})
    assert result["desired_curvature_smoothed"] == pytest.approx(result["action"][:, 0] / 100)
    assert result["desired_acceleration"] == result["action"][:, 1]
    without = camber.Driving(artifact, PACKED, 400).step(NV12, speed=10)
    assert "desired_acceleration" not in without
    assert not np.allclose(without["raw"], result["raw"])


def test_driver_monitor_follows_the_reference(small_pipeline):
    paths, artifact = small_pipeline("cabin")
    monitor = camber.DriverMonitor(artifact, PACKED, 100)
    expected = batched(reference.DriverMonitor(paths[0], 100).step(FRAMES[0], (0.1, 0.2, 0.3)))
    assert_matches(monitor.step(NV12, (0.1, 0.2, 0.3)), expected)
    with pytest.raises(camber.NonFiniteError):
        monitor.step(NV12, (np.nan, 0, 0))
    with pytest.raises(camber.Error, match="focal"):
        camber.DriverMonitor(artifact, PACKED).step(NV12)
    with pytest.raises(camber.Error, match="expected a driving model"):
        camber.Driving(artifact, PACKED)
