"""The corners of the ZIP format, in the .npz files that the program reads and writes."""

import io
import json
import zipfile

import numpy as np
import pytest
from helpers import camber, compile_model, make_model, run_artifact
from onnx.helper import make_node

X = np.arange(6000, dtype=np.float32)


def archive(method=zipfile.ZIP_STORED, comment=b""):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as made:
        made.comment = comment
        for name in ("x", "é"):
            with made.open(f"{name}.npy", "w") as member:
                np.save(member, X)
    return buffer.getvalue()


def compare(folder, contents, status=0):
    np.savez(folder / "a.npz", x=X, é=X)
    (folder / "b.npz").write_bytes(contents)
    return camber("diff", folder / "a.npz", folder / "b.npz", "--json", status=status)


@pytest.mark.parametrize("is_zip64", [False, True])
@pytest.mark.parametrize("length", [0, 65535])
def test_an_archive_opens_under_a_comment_of_any_length(tmp_path, monkeypatch, length, is_zip64):
    with monkeypatch.context() as patch:
        if is_zip64:
            patch.setattr(zipfile, "ZIP64_LIMIT", 0)
            patch.setattr(
                zipfile.ZipFile, "open", lambda *words, open=zipfile.ZipFile.open: open(*words, force_zip64=True)
            )
        contents = archive(comment=b" " * length)
    assert (b"PK\6\6" in contents) == is_zip64
    assert [output["name"] for output in json.loads(compare(tmp_path, contents).stdout)["outputs"]] == ["x", "é"]


def with_field(contents, local, central, value):
    """Change a field of the first member, in both of its records."""
    changed = bytearray(contents)
    for offset in (local, contents.index(b"PK\1\2") + central):
        changed[offset : offset + len(value)] = value
    return changed


DEFLATED = archive(zipfile.ZIP_DEFLATED)
DAMAGED = {
    "it is encrypted": with_field(DEFLATED, 6, 8, b"\1"),
    "compression method is 14": archive(zipfile.ZIP_LZMA),
    "does not inflate": DEFLATED[:35] + b"\7" + DEFLATED[36:],
    "its size is wrong": with_field(archive(), 18, 20, (1000).to_bytes(4, "little")),
    "CRC error": with_field(DEFLATED, 14, 16, b"1234"),
    "a record is missing": DEFLATED.replace(b"PK\1\2", b"PK\1\3"),
    "it has no directory": DEFLATED[:-30],
}


@pytest.mark.parametrize("message", DAMAGED)
def test_damage_is_named(tmp_path, message):
    assert message in compare(tmp_path, DAMAGED[message], status=2).stderr


def test_an_archive_of_nothing_is_read_and_names_are_written_as_utf8(tmp_path):
    model = make_model([make_node("Neg", ["k"], ["é"])], {}, ["é"], {"k": X})
    np.testing.assert_array_equal(run_artifact(compile_model(model, tmp_path), {})["é"], -X)
