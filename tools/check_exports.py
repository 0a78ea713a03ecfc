#!/usr/bin/env python3
"""Export torchvision networks with both of PyTorch's exporters, and compare camber with ONNX Runtime on each file.

Needs torch, torchvision, onnxscript and onnxruntime, which the tests do not. The weights are seeded and random.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or the import alone starts reporting to Microsoft
import onnxruntime
import torch
import torchvision

PROGRAM = Path(__file__).resolve().parents[1] / "build" / "camber"
TOLERANCE = 1e-3


def export(name: str, dynamo: bool, path: Path) -> None:
    torch.manual_seed(0)
    network = torchvision.models.get_model(name).eval()
    # Some heads and layer scales start at or near zero, which would hide the layers before them.
    for parameter in network.parameters():
        if parameter.abs().max() < 1e-4:
            torch.nn.init.normal_(parameter, std=0.1)
    example = (torch.zeros(1, 3, 224, 224),)
    torch.onnx.export(network, example, path, input_names=["x"], output_names=["y"], dynamo=dynamo, verbose=False)


def error_of(path: Path, program: Path) -> float:
    """The largest difference, relative to 1 + |reference|."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    x = np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)
    [expected] = onnxruntime.InferenceSession(path, options).run(None, {"x": x})
    artifact, given, taken = (path.with_suffix(suffix) for suffix in (".camber", ".in.npz", ".out.npz"))
    np.savez(given, x=x)
    subprocess.run([program, "compile", path, "-o", artifact], check=True)
    subprocess.run([program, "run", artifact, "--inputs", given, "--outputs", taken], check=True)
    return float(np.max(np.abs(np.load(taken)["y"] - expected) / (1 + np.abs(expected))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where the files go; those already there are used again")
    parser.add_argument("names", nargs="*", default=["resnet50", "vit_b_16", "convnext_tiny"])
    parser.add_argument("--program", type=Path, default=PROGRAM)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    errors = []
    for name in args.names:
        for exporter in ("torchscript", "dynamo"):
            path = args.folder / f"{name}_{exporter}.onnx"
            if not path.exists():
                export(name, exporter == "dynamo", path)
            errors.append(error_of(path, args.program))
            print(f"{path.name}: {errors[-1]:.1e}", flush=True)
    if not all(error <= TOLERANCE for error in errors):
        sys.exit(f"an error is above {TOLERANCE}")


if __name__ == "__main__":
    main()
