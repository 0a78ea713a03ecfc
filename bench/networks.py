#!/usr/bin/env python3
"""Export common vision networks from PyTorch, as their users do, with seeded random weights.

    networks.py OUT_DIR [NAME ...] [--batch N]

It needs torch, torchvision, transformers, onnx and onnxscript.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import torch
import torchvision.models as tv
import transformers as hf


class FirstOutput(torch.nn.Module):  # type: ignore[misc]
    """A transformers model returns a record, which the exporter does not take."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.model(pixel_values=image)[0]


# How each is made, and the side of its picture.
NETWORKS: dict[str, tuple[Callable[[], torch.nn.Module], int]] = {
    "resnet50": (lambda: FirstOutput(hf.ResNetForImageClassification(hf.ResNetConfig())), 224),
    "vit_b16": (lambda: FirstOutput(hf.ViTForImageClassification(hf.ViTConfig())), 224),
    "dinov2_s": (lambda: FirstOutput(hf.Dinov2Model(hf.Dinov2Config(hidden_size=384, num_attention_heads=6))), 518),
    "segformer_b0": (lambda: FirstOutput(hf.SegformerForSemanticSegmentation(hf.SegformerConfig(num_labels=19))), 512),
    "convnext_t": (tv.convnext_tiny, 224),
    "efficientnet_b0": (tv.efficientnet_b0, 224),
    "mobilenet_v3": (tv.mobilenet_v3_large, 224),
    "swin_t": (tv.swin_t, 224),
}


def build(name: str, batch: int = 1) -> tuple[torch.nn.Module, torch.Tensor]:
    torch.manual_seed(0)
    make, side = NETWORKS[name]
    model, image = make(), torch.randn(batch, 3, side, side)
    norms = [layer for layer in model.modules() if isinstance(layer, torch.nn.BatchNorm2d)]
    for layer in norms:
        layer.momentum = 1.0  # so that one batch sets the statistics
        torch.nn.init.ones_(layer.bias)  # with zeros, a deep random network magnifies rounding fifty times
    if norms:
        with torch.no_grad():
            model.train()(torch.randn(2, 3, side, side))
    return model.eval(), image


def export(folder: Path, name: str, batch: int) -> None:
    model, image = build(name, batch)
    torch.onnx.export(
        model, (image,), folder / f"{name}.onnx", input_names=["image"], external_data=False, verbose=False
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*", default=list(NETWORKS))
    parser.add_argument("--batch", type=int, default=1)
    args = parser.parse_intermixed_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for name in args.names:
        export(args.out, name, args.batch)


if __name__ == "__main__":
    main()
