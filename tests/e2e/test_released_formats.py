"""Artifacts that earlier versions wrote. Add a fixture for each new format; never regenerate one."""

import numpy as np
import pytest
from helpers import ROOT
from helpers import camber as program

import camber

# y = log(sum), where sum += x * [1, 2, 3] is a state. Retargetable, for x86-64-v2 and aarch64.
FORMAT_1 = ROOT / "tests" / "fixtures" / "format1.camber"


@pytest.mark.parametrize("retargeted", [False, True])
def test_format_1_still_runs(retargeted, tmp_path):
    path = tmp_path / "again.camber" if retargeted else FORMAT_1
    if retargeted:
        program("retarget", FORMAT_1, "--target", "host", "-o", path)
    model = camber.load(path)
    for step in (1, 2):
        y = model.run({"x": np.ones(3, np.float32)})["y"]
        np.testing.assert_allclose(y, np.log([step, 2 * step, 3 * step]), atol=1e-6)
