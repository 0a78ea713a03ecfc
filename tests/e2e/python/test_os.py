"""Both forms of what the package needs of an operating system."""

import os
import tempfile

import pytest

from camber import _os


@pytest.mark.parametrize("is_linux_form", {_os.LINUX_FORM, False})
def test_a_temporary_file_is_synced_and_named(is_linux_form, monkeypatch, tmp_path):
    monkeypatch.setattr(_os, "LINUX_FORM", is_linux_form)
    with tempfile.TemporaryFile() as file:
        file.write(b"contents")
        file.flush()
        _os.sync_contents(file)
        _os.give_name(file, tmp_path / "name")
        assert [(tmp_path / "name").read_bytes() for _ in range(2)] == [b"contents"] * 2
    assert 1 <= _os.usable_cores() <= os.cpu_count()
