"""FrameLayout, and the warps and pictures of each format, against NumPy."""

import itertools
import pickle

import numpy as np
import pytest
from frame_formats import FORMATS, Scene
from helpers import assert_matches

import camber

TURNED = np.float32([[1.9, 0.4, -9], [-0.3, 1.7, 2], [2e-3, -1e-3, 1]])
NV12, RGB = Scene.of("nv12"), Scene.of("rgb")

formats = pytest.mark.parametrize("scene", [Scene.of(each) for each in FORMATS], ids=FORMATS)


def picture(frame_and_layout, size, matrix=None, **options):
    return camber.warp(*frame_and_layout, matrix, size, "rgb", dtype=np.float32, channels_last=True, **options)[0]


def test_layouts():
    sizes = [camber.FrameLayout(4, 2, each).size for each in FORMATS]
    assert sizes == [12, 12, 12, 16, 16, 24, 24, 8]
    padded = camber.FrameLayout(6, 4, "i420", stride=8)
    assert (padded.format, padded.strides, padded.offsets, padded.size) == ("i420", (8, 4, 4), (0, 32, 40), 48)
    nv12 = camber.NV12Layout(6, 4, 8, 6)
    assert isinstance(nv12, camber.FrameLayout)
    assert {nv12} == {camber.FrameLayout(6, 4, "nv12", stride=8, offsets=(0, 48))}
    assert nv12 != camber.FrameLayout(6, 4, "nv21", stride=8, offsets=(0, 48))
    for layout in (padded, Scene.of("i420").scattered()[1], camber.FrameLayout(3, 5, "bgr")):
        assert pickle.loads(pickle.dumps(layout)) == eval(repr(layout), vars(camber)) == layout


@pytest.mark.parametrize(
    ("arguments", "padding", "cause"),
    [
        ((4, 2, "rgba"), {}, "format is one of 'nv12'"),
        ((4, 3, "i420"), {}, "even width and height"),
        ((3, 3, "yuyv"), {}, "even width, not 3x3"),
        ((0, 3, "gray"), {}, "from 1 to"),
        ((4, 2, "rgb"), {"stride": 11}, "less than the 12 bytes"),
        ((4, 2, "rgb"), {"stride": (12, 12)}, "they have 1, not 2"),
        ((4, 2, "rgb"), {"stride": 2**30}, "too large"),
        ((4, 2, "rgb"), {"stride": 12.0}, "whole number"),
        ((4, 2, "i420"), {"stride": 5}, "cannot be halved"),
        ((4, 2, "i420"), {"stride": (4, 2, 3)}, "same stride"),
        ((4, 2, "i420"), {"offsets": (0, 8)}, "they have 3, not 2"),
        ((4, 2, "i420"), {"offsets": (0, 8, 9)}, "overlaps plane 1"),
        ((4, 2, "nv12"), {"offsets": (0, -8)}, "cannot start"),
    ],
)
def test_an_impossible_layout_is_named(arguments, padding, cause):
    with pytest.raises(camber.Error, match=cause):
        camber.FrameLayout(*arguments, **padding)


@formats
def test_openpilots_warps_see_every_format_as_420(scene):
    matrices = [TURNED, [[1.5, 0, -3], [0, 1.5, -2], [0, 0, 1]], [[1, 0, 3], [0, 1, 2], [0, 0, 1]]]
    views = [("yuv420", None), ("luma", None), ("luma", 16)]
    for matrix, view, how in itertools.product(matrices, views, ["nearest", "bilinear", "bilinear-clamped"]):
        expected = camber.warp(*scene.as_nv12().packed(), matrix, (44, 30), *view, interpolation=how)
        for frame in scene.arrangements():
            np.testing.assert_array_equal(camber.warp(*frame, matrix, (44, 30), *view, interpolation=how), expected)


@pytest.mark.parametrize(
    ("rgb", "yuv"), [((0, 0, 0), (16, 128, 128)), ((255, 255, 255), (235, 128, 128)), ((255, 0, 0), (81, 90, 240))]
)
def test_rgb_becomes_bt601_even_at_an_odd_size(rgb, yuv):
    planes = camber.warp(np.full((3, 3, 3), rgb, np.uint8), camber.FrameLayout(3, 3, "rgb"), np.eye(3), (4, 4))
    np.testing.assert_array_equal(planes.T, np.broadcast_to([*yuv[:1] * 4, *yuv[1:]], (2, 2, 6)))


@formats
def test_both_pipelines_take_every_format(scene, small_pipeline):
    wide = Scene.of("yuyv", 64, 32, seed=1)

    def results(road, wide):
        driving = camber.Driving(small_pipeline("G4")[1], road[1], 90, 40, wide_layout=wide[1])
        monitor = camber.DriverMonitor(small_pipeline("cabin")[1], road[1], 30)
        return driving.step(road[0], wide[0]) | {"cabin": monitor.step(road[0])["raw"]}

    expected = results(scene.as_nv12().packed(), wide.as_nv12().packed())
    for road in scene.arrangements():
        assert_matches(results(road, wide.scattered()), expected, 0)


@formats
@pytest.mark.parametrize("size", [(70, 38), (35, 19), (9, 5), (601, 50)])
def test_a_picture_is_the_frame_resized(scene, size):
    for frame in scene.arrangements():
        np.testing.assert_allclose(picture(frame, size), scene.resized(*size), atol=2e-3)
    planar = camber.warp(*scene.packed(), None, size, "bgr")
    np.testing.assert_allclose(planar[0].transpose(1, 2, 0)[..., ::-1], scene.resized(*size), atol=0.502)


@formats
@pytest.mark.parametrize("fit", ["stretch", "letterbox", "crop"])
def test_a_region_is_as_if_it_had_been_cut_out(scene, fit):
    region, size = (22, 6, 24, 12), (40, 40)
    expected = picture(scene.cropped(*region).packed(), size, fit=fit)
    np.testing.assert_array_equal(picture(scene.scattered(), size, region=np.float32(region), fit=fit), expected)


def test_an_odd_region_keeps_its_chroma_in_place():
    whole = picture(NV12.packed(), (70, 38))
    inner = picture(NV12.packed(), (20, 10), region=(5, 3, 20, 10))
    np.testing.assert_array_equal(inner[1:-1, 1:-1], whole[4:12, 6:24])


def test_a_centre_crop_and_where_the_frame_then_lies():
    frame, layout = RGB.packed()
    np.testing.assert_array_equal(picture((frame, layout), (38, 38), fit="crop"), frame.reshape(38, 70, 3)[:, 16:54])
    assert camber.placement(layout, (76, 76), "crop") == (-32, 0, 140, 76)
    assert camber.placement(layout, (40, 40), region=(9, 9, 20, 10)) == (0, 10, 40, 20)


@formats
def test_a_picture_under_a_matrix(scene):
    u, v, w = np.einsum("ij,jyx->iyx", TURNED, [*np.meshgrid(np.arange(45.0), np.arange(30.0)), np.ones((30, 45))])
    expected = scene.levels_at(u / w, v / w)
    inside = (np.clip(np.minimum(u / w + 1, 70 - u / w), 0, 1) * np.clip(np.minimum(v / w + 1, 38 - v / w), 0, 1))[
        ..., None
    ]
    assert {0, 1} < set(inside.ravel())
    for frame in scene.arrangements():
        np.testing.assert_allclose(picture(frame, (45, 30), TURNED), expected, atol=0.02)
        np.testing.assert_allclose(picture(frame, (45, 30), TURNED, fill=9), 9 + (expected - 9) * inside, atol=0.02)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_out_is_one_row_of_a_batch_and_gives_the_type(dtype):
    batch = np.full((4, 3, 5, 7), 77, dtype)
    for row in (batch[1], batch[2:3]):
        assert camber.warp(*NV12.packed(), None, (7, 5), "rgb", out=row, dtype=None) is row
    np.testing.assert_array_equal(
        batch[1:3], camber.warp(*NV12.packed(), None, (7, 5), "rgb", dtype=dtype).repeat(2, 0)
    )
    assert (batch[::3] == 77).all()


def test_a_slice_of_a_larger_array_is_a_packed_frame():
    part = RGB.packed()[0].reshape(38, 70, 3)[3:20, 5:60, ::-1]
    np.testing.assert_array_equal(picture((part, camber.FrameLayout(55, 17, "bgr")), (55, 17)), part[..., ::-1])


def test_arrays_of_pixels_and_lists_of_planes_are_frames():
    frame, layout = RGB.packed()
    np.testing.assert_array_equal(picture((frame.reshape(38, 70, 3), layout), (70, 38)), frame.reshape(38, 70, 3))
    (y, uv), layout = NV12.separate()
    planes = [np.asfortranarray(y), uv.reshape(19, 35, 2)]
    np.testing.assert_array_equal(picture((planes, layout), (9, 9)), picture(NV12.packed(), (9, 9)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"frame": np.zeros((3, 38, 70), np.uint8), "layout": RGB.layout()}, "is no 70x38 RGB frame"),
        ({"frame": np.zeros((70, 38, 3), np.uint8), "layout": RGB.layout()}, "is no 70x38 RGB frame"),
        (
            {"frame": np.zeros((38, 80, 3), np.uint8)[:, :70], "layout": camber.FrameLayout(70, 38, "rgb", stride=240)},
            "give the layout no stride",
        ),
        ({"planes": "yuv420"}, "needs a matrix"),
        ({"mean": None}, "mean must be 3 numbers, not None"),
        ({"frame": bytes(70 * 38 * 4), "layout": RGB.layout()}, "another pixel format"),
        ({"frame": tuple(Scene.of("i420").planes())}, "they have 2, not 3"),
        ({"frame": tuple(NV12.planes()[::-1])}, "plane 0 of a 70x38 NV12 frame"),
        ({"frame": (NV12.planes()[0], bytes(9))}, "plane 1 of a 70x38 NV12 frame"),
        ({"frame": (NV12.planes()[0], None)}, "a plane of the frame must be a buffer"),
        ({"frame": [1] * 9}, "not a sequence of 9"),
        ({"region": (60, 0, 11, 5)}, "reaches outside the 70x38 frame"),
        ({"region": (-1, 0, 11, 5)}, "reaches outside"),
        ({"region": (1, 1, 0, 5)}, "is empty"),
        ({"region": (0.5, 0, 4, 4)}, "whole pixels"),
        ({"region": (np.nan, 0, 4, 4)}, "whole pixels"),
        ({"region": (0, 0, 4, 4), "matrix": np.eye(3)}, "no region and no fit"),
        ({"fit": "crop", "matrix": np.eye(3)}, "no region and no fit"),
        ({"region": (0, 0, 4, 4), "matrix": np.eye(3), "planes": "luma"}, "applies only"),
        ({"interpolation": "nearest"}, "always bilinear"),
        ({"out": np.zeros((4, 8, 3), np.uint8)}, r"must be uint8 \[1, 3, 4, 8\]"),
        ({"out": np.zeros((3, 4, 8), np.uint8), "std": 2}, "must be float32"),
        ({"out": np.zeros((3, 4, 8), np.float64)}, "not float64"),
        ({"out": np.zeros((3, 4, 16), np.uint8)[..., ::2]}, "contiguous"),
        ({"out": np.frombuffer(bytes(96), np.uint8).reshape(3, 4, 8)}, "writable"),
    ],
)
def test_a_wrong_picture_is_named(change, cause):
    frame, layout = NV12.packed()
    with pytest.raises(camber.Error, match=cause):
        camber.warp(**{"frame": frame, "layout": layout, "matrix": None, "size": (8, 4), "planes": "rgb"} | change)


def test_a_picture_is_not_written_over_its_frame():
    frame, layout = RGB.packed()
    with pytest.raises(camber.Error, match="overlaps its frame"):
        camber.warp(frame, layout, None, (8, 4), "rgb", out=frame[-96:].reshape(3, 4, 8))
