"""`camber run ARTIFACT --inputs IN.npz --outputs OUT.npz` on tinygrad:AMD, for the C++ tests' CAMBER_TEST_RUNNER."""

import sys

import amd_emulator  # noqa: F401
import numpy as np

import camber

_, _, artifact, _, given, _, taken, *_ = sys.argv
model = camber.load(artifact, "tinygrad:AMD")
with np.load(given) as arrays:
    np.savez(taken, *model.run(dict(zip(model.inputs, arrays.values(), strict=True))).values())
