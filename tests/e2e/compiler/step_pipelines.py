"""step_pipelines.py OUT.npz DRIVING MONITOR POLICY: uses the package as a car does, and saves every result."""

import platform
import sys

import numpy as np

import camber
import camber.compat

out, driving_path, monitor_path, policy_path = sys.argv[1:]
rng = np.random.default_rng(0)
layout, calib = camber.NV12Layout.comma(1928, 1208), (0.01, 0.02, -0.03)
driving, monitor = camber.Driving(driving_path, layout, threads=2), camber.DriverMonitor(monitor_path, layout)
results = {}
for step in range(6):  # the histories reach four steps back
    road, wide = rng.integers(0, 256, (2, layout.size), np.uint8)
    results[f"driving {step}"] = camber.compat.add_raw_pred(driving.step(road, wide, calib, desire=step, speed=20.0))
results["monitor"] = monitor.step(road, calib)

matrix = [[2.9, 0.1, 200], [-0.1, 2.8, 150], [1e-5, 2e-5, 1]]
results["warp"] = {kind: camber.warp(road, layout, matrix, interpolation=kind) for kind in ("nearest", "bilinear")}
results["warp"]["picture"] = camber.warp(road, layout, None, (320, 240), "rgb")

runner = camber.compat.Runner(policy_path)
runner.prepare_inputs({}, {name: rng.random(shape) for name, shape in runner.input_shapes.items()})
results["runner"] = runner.run_model()

np.savez(out, **{f"{name} {key}": value for name, result in results.items() for key, value in result.items()})
print(platform.machine())
