"""Execution providers, as camber's devices."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from camber import _native

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[Any, Any]]]
ProviderOptions: TypeAlias = Sequence[Mapping[Any, Any]]


class Choice(NamedTuple):
    device: str
    options: dict[str, dict[str, str]]
    """By provider, the one in use first."""


def get_all_providers() -> list[str]:
    return [CUDA, CPU]


def get_available_providers() -> list[str]:
    return [CUDA, CPU] if _native.device_names("cuda") else [CPU]


def get_device() -> str:
    return "GPU" if CUDA in get_available_providers() else "CPU"


def requested(providers: Providers, options: ProviderOptions | None) -> list[tuple[str, Mapping[Any, Any]]]:
    if options and len(options) != len(providers):
        raise ValueError("'providers' and 'provider_options' should be the same length if both are given.")
    pairs = []
    for provider, own in zip(providers, options or [{}] * len(providers), strict=True):
        match provider:
            case str():
                pairs.append((provider, own))
            case (str(name), Mapping() as given):
                pairs.append((name, given))
            case _:
                raise ValueError("'providers' values must be either strings or (string, dict) tuples.")
    return pairs


def choose(providers: Providers | None, options: ProviderOptions | None) -> Choice:
    """The first that is available. As in ONNX Runtime, the CPU is always the last."""
    for name, given in requested([providers] if isinstance(providers, str) else providers or [CPU], options):
        if name == CPU:
            break
        available = get_available_providers()
        if name in available:
            number = str(given.get("device_id", 0))
            return Choice(f"cuda:{number}", {CUDA: {"device_id": number}, CPU: {}})
        warnings.warn(
            f"Specified provider '{name}' is not in available provider names."
            f"Available providers: '{', '.join(available)}'",
            stacklevel=4,
        )
    return Choice("cpu", {CPU: {}})
