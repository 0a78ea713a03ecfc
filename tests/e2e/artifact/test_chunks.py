"""openpilot's chunks, and how a load reads its file."""

import ctypes
import itertools
import json
import mmap
import os
import resource
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import (
    PROGRAM,
    ROOT,
    assert_matches,
    compile_model,
    make_model,
    run_artifact,
    run_module,
    run_tool,
    save_model,
)
from helpers import camber as program
from onnx import helper

import camber
from camber import compat

MIB = 1 << 20
WIDTH = 1024
INPUTS = {"x": np.linspace(-1, 1, WIDTH, dtype=np.float32)[None]}


def product_model(columns):
    weights = np.random.default_rng(0).standard_normal((WIDTH, columns), np.float32)
    return make_model([helper.make_node("MatMul", ["x", "w"], ["y"])], INPUTS, ["y"], {"w": weights})


def split(path, size, spare=0):
    """As openpilot's build does it, with `spare` empty chunks."""
    data = path.read_bytes()
    count = -(-len(data) // size) + spare
    for index in range(count):
        Path(f"{path}.chunk{index + 1:02}of{count:02}").write_bytes(data[index * size : (index + 1) * size])
    Path(f"{path}.chunkmanifest").write_text(str(count))
    path.unlink()


def joined(path):
    """As openpilot reads it."""
    if not (manifest := Path(f"{path}.chunkmanifest")).exists():
        return path.read_bytes()
    count = int(manifest.read_text())
    return b"".join(Path(f"{path}.chunk{index + 1:02}of{count:02}").read_bytes() for index in range(count))


def sizes_in(folder):
    return {path.name: path.stat().st_size for path in folder.iterdir()}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A model of 256 KiB, its retargetable artifact, and its outputs."""
    folder = tmp_path_factory.mktemp("built")
    artifact = compile_model(product_model(64), folder, "--retargetable")
    return folder / "model.onnx", artifact, run_artifact(artifact, INPUTS)


@pytest.fixture
def model(built, tmp_path):
    return Path(shutil.copy(built[0], tmp_path))


@pytest.fixture
def artifact(built, tmp_path):
    return Path(shutil.copy(built[1], tmp_path))


@pytest.mark.parametrize(("size", "chunks"), [(0, [0]), (8, [4, 4]), (9, [4, 4, 1]), (401, [4] * 100 + [1])])
def test_chunk_writes_openpilots_format_and_unchunk_undoes_it(tmp_path, size, chunks):
    path, data = tmp_path / "a b.pkl", np.random.default_rng(0).bytes(size)
    path.write_bytes(data)
    path.chmod(0o600)
    program("chunk", path, "--size", 4)
    wanted = {f"a b.pkl.chunk{index + 1:02}of{len(chunks):02}": each for index, each in enumerate(chunks)}
    assert sizes_in(tmp_path) == wanted | {"a b.pkl.chunkmanifest": len(str(len(chunks)))}
    assert joined(path) == data
    assert {each.stat().st_mode & 0o777 for each in tmp_path.iterdir()} == {0o600}
    program("unchunk", path)
    assert (sizes_in(tmp_path), path.read_bytes(), path.stat().st_mode & 0o777) == ({path.name: size}, data, 0o600)
    assert "already a plain file" in program("unchunk", path).stderr


@pytest.mark.parametrize(
    "words",
    [
        "inspect model.camber",
        "bench model.camber --streaming",
        "verify model.camber --onnx model.onnx",
        "retarget model.camber --target host -o out",
        "chunk model.camber",
        "unchunk model.camber",
        "inspect model.onnx",
        "compile model.onnx -o out",
        "tank push m model.onnx --to out",
    ],
)
def test_a_plain_file_beside_other_chunks_is_refused(model, artifact, tmp_path, words):
    path = artifact if "model.camber" in words else model
    data = path.read_bytes()
    split(path, 100_000)
    path.write_bytes(other := data[:-1] + bytes([data[-1] ^ 1]))
    said = program(*words.split(), cwd=tmp_path, status=2).stderr
    assert f"'{path.name}' differs from the chunks that '{path.name}.chunkmanifest' lists" in said
    assert (path.read_bytes(), joined(path)) == (other, data)
    path.write_bytes(data)
    program(*words.split(), cwd=tmp_path)


def test_python_refuses_them_too_even_through_a_link(model, artifact, tmp_path):
    for path in (model, artifact):
        split(path, 100_000)
        path.write_bytes(b"newer")
    (link := tmp_path / "link").symlink_to(artifact)
    with pytest.raises(camber.Error, match="differs from the chunks"):
        camber.load(link)
    assert "differs from the chunks" in run_module("camber.golden", model, cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize("chunk_size", [None, 65536])
def test_a_loaded_model_does_not_depend_on_its_file(artifact, built, chunk_size):
    if chunk_size:
        split(artifact, chunk_size)
    model = camber.load(artifact)
    held = Path("/proc/self/maps").read_text(), *map(os.path.realpath, Path("/proc/self/fd").iterdir())
    assert not any(str(artifact) in text for text in held)
    for spoil in (lambda path: path.write_bytes(bytes(path.stat().st_size)), lambda path: os.truncate(path, 0)):
        for path in artifact.parent.iterdir():
            spoil(path)
        assert_matches(model.run(INPUTS), built[2], 0)


def test_a_load_succeeds_while_files_are_renamed_over_its_own(artifact, built, tmp_path):
    def replace():
        for _ in range(300):
            Path(shutil.copy(built[1], tmp_path / "next")).replace(artifact)

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(replace)
        while not writer.done():
            assert_matches(camber.load(artifact).run(INPUTS), built[2], 0)
        writer.result()


def test_compile_and_retarget_write_exactly_the_chunks_asked_for(model, built, tmp_path):
    out, whole = tmp_path / "out" / "m.camber", built[1].read_bytes()
    out.parent.mkdir()
    program("compile", model, "-o", out, "--retargetable", "--chunks", 3, "--depfile", tmp_path / "rule")
    empty = {"m.camber.chunk02of03": 0, "m.camber.chunk03of03": 0}
    assert sizes_in(out.parent) == {"m.camber.chunk01of03": len(whole), "m.camber.chunkmanifest": 1} | empty
    assert joined(out) == whole
    assert (tmp_path / "rule").read_text().startswith(f"{out}.chunkmanifest: ")
    program("retarget", out, "--target", "host", "-o", tmp_path / "again", "--chunks", 2)
    assert (tmp_path / "again.chunk01of02").read_bytes() == whole

    camber.compile(model, out, chunks=1)
    assert sizes_in(out.parent).keys() == {"m.camber.chunk01of01", "m.camber.chunkmanifest"}
    (link := tmp_path / "link.camber").symlink_to(out)
    assert_matches(camber.load(link).run(INPUTS), built[2], 0)
    camber.compile(model, link)
    assert sizes_in(out.parent).keys() == {"m.camber"}


@pytest.mark.parametrize("size", [65536, 65537, 999])
def test_everything_reads_chunks(model, artifact, built, tmp_path, size):
    described = [program("inspect", path, "--json").stdout for path in (model, artifact)]
    split(model, size, spare=2)
    split(artifact, size, spare=1)

    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    for path, description in zip((model, artifact), described, strict=True):
        assert program("inspect", path, "--json", preexec_fn=few_descriptors).stdout == description
    program("compile", model, "-o", tmp_path / "again.camber", "--retargetable")
    assert (tmp_path / "again.camber").read_bytes() == built[1].read_bytes()
    assert program("verify", artifact, "--onnx", model).stderr == ""
    assert_matches(run_artifact(artifact, INPUTS), built[2], 0)
    for streaming in (False, True):
        assert_matches(camber.load(artifact, streaming=streaming).run(INPUTS), built[2], 0)
    assert not model.exists()
    assert not artifact.exists()


def test_external_data_may_be_in_chunks_too(built, tmp_path):
    model, data = tmp_path / "m.onnx", tmp_path / "m.data"
    onnx.save(product_model(64), model, save_as_external_data=True, location=data.name)
    split(model, 4096)
    split(data, 200_000)
    program("compile", "m.onnx", "-o", "m.camber", "--depfile", "rule", cwd=tmp_path)
    assert (tmp_path / "rule").read_text().replace("\\", "").split() == [
        "m.camber:",
        *("m.onnx.chunkmanifest", "m.onnx.chunk01of01"),
        *("m.data.chunkmanifest", "m.data.chunk01of02", "m.data.chunk02of02"),
    ]
    assert_matches(run_artifact(tmp_path / "m.camber", INPUTS), built[2], 0)
    run_module("camber.golden", model, cwd=tmp_path)
    program("verify", "m.camber", "--inputs", "m_inputs.npz", "--golden", "m_golden.npz", cwd=tmp_path)


def test_the_tank_takes_chunked_models_and_artifacts(model, artifact, built, tmp_path):
    split(model, 65536, spare=1)
    split(artifact, 65537, spare=1)
    camber.tank.push("m", model, tmp_path / "tree", artifacts=artifact)
    objects = [path.read_bytes() for path in (tmp_path / "tree" / "objects").iterdir()]
    assert all(path.read_bytes() in objects for path in built[:2])


def test_compat_reads_chunks_and_spares_them(small_pipeline, tmp_path):
    model = Path(shutil.copy(small_pipeline("cabin")[0][0], tmp_path))
    plain = compat.write_metadata(model).read_bytes()
    split(model, 45 * MIB)
    assert compat.write_metadata(model).read_bytes() == plain
    for out in (model, f"{model}.chunk01of01"):
        with pytest.raises(camber.Error, match="would replace the model"):
            compat.write_metadata(model, out)


@pytest.mark.parametrize("text", [b"6\n", b"\xef\xbb\xbf6\r\n", b" 06 ", "6\r\n".encode("utf-16")])
def test_a_manifest_that_an_editor_saved_is_read(artifact, text):
    split(artifact, 100_000)
    Path(f"{artifact}.chunkmanifest").write_bytes(text)
    program("inspect", artifact)


@pytest.mark.parametrize(
    ("suffix", "contents", "cause"),
    [
        ("chunk02of07", None, "lacks its chunk '{}.chunk02of07'"),
        ("chunk07of07", None, "lacks its chunk '{}.chunk07of07'"),
        ("chunk02of07", b"", "truncated"),
        ("chunk02of07", bytes(100_000), "fails its checksum"),
        ("chunkmanifest", None, "manifest '{}.chunkmanifest' is missing"),
        ("chunkmanifest", b"99999999999", "lacks its chunk"),
        *(("chunkmanifest", text, "should hold the number") for text in (b"", b"0", b"-1", b"7 7", b"<html>")),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_damage_is_named(artifact, suffix, contents, cause):
    split(artifact, 100_000, spare=1)
    part = Path(f"{artifact}.{suffix}")
    part.unlink() if contents is None else part.write_bytes(contents)
    assert cause.format(artifact) in program("inspect", artifact, status=2).stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("compile model.onnx -o model.onnx", "would overwrite the input"),
        ("compile model.onnx -o model.onnx.chunk01of01", "would overwrite the input"),
        ("compile model.onnx -o a --depfile model.onnx.chunkmanifest", "would overwrite the input"),
        ("compile model.onnx -o a --chunks 2 --depfile a.chunk02of02", "same file"),
        ("compile model.onnx -o a --chunks 0", "from 1 to"),
        ("compile model.onnx -o link --chunks 1", "symbolic link"),
        ("chunk link", "symbolic link"),
        ("chunk absent", "No such file"),
        ("unchunk absent", "No such file"),
        ("unchunk model.onnx.chunkmanifest", "name the file that they make up, 'model.onnx'"),
        ("chunk model.onnx --size 0", "positive"),
        ("chunk model.onnx --size 45M", "positive"),
        ("chunk model.onnx --size 1", "9999 is the most"),
    ],
)
def test_a_mistake_changes_nothing(model, artifact, tmp_path, words, cause):
    split(model, MIB)
    (tmp_path / "link").symlink_to(artifact)
    before = sizes_in(tmp_path)
    assert cause in program(*words.split(), cwd=tmp_path, status=2).stderr
    assert sizes_in(tmp_path) == before


def test_a_full_disk_leaves_the_old_chunks(artifact, tmp_path):
    split(artifact, 270_000)
    before = sizes_in(tmp_path)

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (280_000, 280_000))

    for words in (["chunk", artifact, "--size", 300_000], ["unchunk", artifact]):
        assert "File too large" in program(*words, status=3, preexec_fn=small_files).stderr
        assert sizes_in(tmp_path) == before


@pytest.mark.parametrize(("old_size", "words"), [(None, "chunk"), (4, "chunk"), (6, "chunk"), (4, "unchunk")])
def test_a_kill_at_any_moment_leaves_the_contents_whole(tmp_path, killer, old_size, words):
    contents = b"twelve bytes"
    for moment in itertools.count(1):
        path = tmp_path / str(moment) / "file"
        path.parent.mkdir()
        path.write_bytes(contents)
        if old_size:
            split(path, old_size)
        command = [PROGRAM, words, path, *(["--size", "5"] if words == "chunk" else [])]
        dying = os.environ | {"LD_PRELOAD": str(killer), "DIE_AT": str(moment)}
        status = subprocess.run(command, env=dying, check=False, capture_output=True).returncode
        assert joined(path) == contents
        run_tool(*command)
        assert joined(path) == contents
        if words == "chunk":
            assert len(sizes_in(path.parent)) == 4
        if status != 137:
            break
    assert (status, moment > 4) == (0, True)


@pytest.mark.parametrize(("old_size", "flags"), [(None, ["--chunks", "1"]), (100_000, []), (MIB, [])])
def test_a_killed_change_of_form_leaves_one_readable_model(built, tmp_path, killer, old_size, flags):
    old = built[1].read_bytes()
    new = compile_model(built[0], tmp_path).read_bytes()
    for moment in itertools.count(1):
        path = tmp_path / str(moment) / "m.camber"
        path.parent.mkdir()
        path.write_bytes(old)
        if old_size:
            split(path, old_size)
        dying = {"LD_PRELOAD": str(killer), "DIE_AT": str(moment), "TMPDIR": str(path.parent)}
        command = [PROGRAM, "compile", built[0], "-o", path, *flags]
        status = subprocess.run(command, env=os.environ | dying, check=False, capture_output=True).returncode
        assert joined(path) in (old, new)
        program("inspect", path)
        if status == 0:
            break
        assert moment < 200
    assert (joined(path), moment > 4) == (new, True)


def test_readers_and_other_writers_never_see_a_mixture(artifact, built):
    def rewrite(sizes):
        for size in sizes * 8:
            program("chunk", artifact, "--size", size)

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(rewrite, sizes) for sizes in ([48 * 4096, 56 * 4096], [52 * 4096, 64 * 4096])]
        while not all(writer.done() for writer in writers):
            program("inspect", artifact)
        assert [writer.result() for writer in writers] == [None, None]
    assert joined(artifact) == built[1].read_bytes()


def cached_bytes(files):
    total = 0
    for path in filter(os.path.getsize, files):
        with path.open("rb") as file:
            view = np.frombuffer(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ), np.uint8)
        pages = np.zeros(-(-view.size // mmap.PAGESIZE), np.uint8)
        start, flags = ctypes.c_void_p(view.ctypes.data), ctypes.c_void_p(pages.ctypes.data)
        assert ctypes.CDLL(None).mincore(start, ctypes.c_size_t(view.size), flags) == 0
        total += int((pages & 1).sum()) * mmap.PAGESIZE
    return total


def evict(files):
    for path in files:
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    if cached_bytes(files) > 0:
        pytest.skip("the temporary folder's files cannot leave the page cache")


class CLoadOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        *((name, ctypes.c_char_p) for name in ("device", "target")),
        ("threads", ctypes.c_int64),
        *((name, ctypes.c_double) for name in ("load_timeout", "step_timeout")),
        *((name, ctypes.c_void_p) for name in ("opencl_form", "opencl_queue")),
        ("streaming", ctypes.c_int64),
    )


def load_in_c(path, streaming):
    library, session = ctypes.CDLL(ROOT / "build" / "lib" / "libcamber_runtime.so"), ctypes.c_void_p()
    options = CLoadOptions(ctypes.sizeof(CLoadOptions), threads=1, streaming=streaming)
    assert library.camber_session_create(bytes(path), ctypes.byref(options), ctypes.byref(session)) == 0
    library.camber_session_destroy(session)


def load_in_python(path, streaming):
    camber.load(path, streaming=streaming).run(INPUTS)


def load_in_program(path, streaming):
    program("bench", path, "--runs", 1, *["--streaming"] * streaming)


@pytest.fixture(scope="module")
def big(tmp_path_factory):
    """48 MiB of weights: the model, and its artifact as plain, in openpilot's chunks, and in odd ones."""
    folder = tmp_path_factory.mktemp("big")
    model = save_model(product_model(12 * 1024), folder / "big.onnx")
    program("compile", model, "-o", folder / "chunked", "--chunks", 3)
    for name in ("plain", "odd"):
        (folder / name).write_bytes(joined(folder / "chunked"))
    split(folder / "odd", 10_000_001)
    return folder


def test_chunks_have_openpilots_size_and_too_few_are_refused(big):
    assert [(big / f"chunked.chunk0{index}of03").stat().st_size for index in (1, 3)] == [47185920, 0]
    done = program("compile", big / "big.onnx", "-o", big / "chunked", "--chunks", 1, status=2)
    assert "needs 2 chunks" in done.stderr
    assert joined(big / "chunked") == (big / "plain").read_bytes()


@pytest.mark.parametrize("name", ["plain", "chunked"])
@pytest.mark.parametrize("load", [load_in_c, load_in_python, load_in_program])
def test_a_streaming_load_leaves_the_page_cache_empty(big, name, load):
    files = [path for path in big.glob(f"{name}*") if path.suffix != ".chunkmanifest"]
    evict(files)
    load(big / name, streaming=True)
    assert cached_bytes(files) == 0
    load(big / name, streaming=False)
    assert cached_bytes(files) >= 48 * MIB


@pytest.mark.parametrize(("name", "streaming"), [("plain", False), ("chunked", False), ("odd", False), ("plain", True)])
def test_the_weights_are_held_once(big, name, streaming):
    report = json.loads(program("bench", big / name, "--runs", 1, "--json", *["--streaming"] * streaming).stdout)
    assert 48 < report["peak_rss_mib"] < 48 + 16
    expected = camber.load(big / "plain").run(INPUTS)
    assert_matches(camber.load(big / name, streaming=streaming).run(INPUTS), expected, 0)
