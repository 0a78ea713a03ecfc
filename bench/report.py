#!/usr/bin/env python3
"""Print sections of docs/benchmarks.md from the JSON that figures.py wrote, and draw the chart beside that file."""

import argparse
import json
import statistics
from pathlib import Path
from typing import Any

import measured
from chart import Bar, bar_chart
from common import DRIVING, PEERS
from measured import table

Row = dict[str, Any]


def speedup(row: Row) -> float:
    return float(min(row["peers_ms"].values()) / row["ms"])


def timings(row: Row) -> list[str]:
    times = [row["ms"], *(row["peers_ms"].get(peer) for peer in PEERS)]
    return [
        *("cannot run it" if ms is None else f"{ms:.{2 if ms >= 1 else 3}f}" for ms in times),
        f"{speedup(row):.2f}x",
    ]


def speed_tables(figures: Row) -> str:
    engines = ("camber", *PEERS, "Against the faster")
    parts = [
        table(
            ("Stand-in, ms a step", "Precision", "Threads", *engines),
            ([row["model"], f"`{row['precision']}`", row["threads"], *timings(row)] for row in figures["standins"]),
        ),
    ]
    if trained := figures["trained"]:
        mean = ["Geometric mean", "", "", "", f"{statistics.geometric_mean(map(speedup, trained)):.2f}x"]
        rows = [[row["model"], *timings(row)] for row in trained]
        parts.append(table(("Trained model, ms a step, `exact`, one thread", *engines), [*rows, mean]))
    return "\n\n".join(parts)


def scale_table(figures: Row) -> str:
    columns = figures["scale"]
    lines = {
        "Multiply-adds, millions": lambda row: f"{row['multiply_adds'] / 1e6:.0f}",
        "A step on one thread, ms": lambda row: f"{row['median_ms']:.1f}",
        "Picoseconds a multiply-add": lambda row: f"{row['median_ms'] * 1e9 / row['multiply_adds']:.1f}",
        "Share of the float32 limit": lambda row: f"{row['share_of_limit']:.0%}",
        "Peak memory of `camber bench`, MiB": lambda row: f"{row['peak_rss_mib']:.0f}",
        "Compile with an empty cache, s": lambda row: f"{row['compile_s']:.1f}",
        "Peak memory of compiling, with its clang processes, MiB": lambda row: f"{row['compile_mib']:.0f}",
        "The ONNX file and the artifact together, MiB": lambda row: f"{row['onnx_mib'] + row['artifact_mib']:.0f}",
    }
    heads = [f"`{DRIVING}`", *(f"Width {row['width']:g}, `{row['precision']}`" for row in columns)]
    gflops, gigabytes = (statistics.median(row[key] for row in columns) for key in ("gflop_per_s", "gb_per_s"))
    four = figures["four_targets"]
    return (
        f"{table(heads, ([name, *map(cell, columns)] for name, cell in lines.items()))}\n\n"
        f"One core's limits were {gflops:.0f} GFLOP/s and {gigabytes:.0f} GB/s. With all four CPU targets, the "
        f"artifact is {four['artifact_mib'] / four['onnx_mib']:.2f} times the ONNX file."
    )


def paced_table(figures: Row) -> str:
    row = figures["paced"]
    times = [f"{row[key]:.1f} ms" for key in ("median_ms", "p99_ms", "max_ms")]
    return table(
        ("Steps", "Median", "p99", "Longest", "Missed", "Processor time over the steps' time"),
        [[row["steps"], *times, row["missed"], f"{row['cpu_over_steps']:.2f}"]],
    )


def chart(figures: Row) -> str:
    def bar(row: Row) -> Bar:
        notes = [row["model"].replace("`", "")]
        notes += ["fast"] if row["precision"] == "fast" else []
        notes += [f"{row['threads']} threads"] if row["threads"] > 1 else []
        return Bar(", ".join(notes), speedup(row))

    groups = {"Stand-ins": figures["standins"], "Trained models": figures["trained"]}
    return bar_chart(
        "camber's speed against the faster of ONNX Runtime and OpenVINO",
        f"{figures['processor']}, {figures['target']}. Batch 1; exact and one thread unless noted.",
        {name: list(map(bar, rows)) for name, rows in groups.items() if rows},
    )


def publish(results: Path, arguments: argparse.Namespace) -> None:
    figures = json.loads(results.read_text())
    versions = figures["versions"]
    origin = f"Measured on {arguments.machine or figures['processor']}, target `{figures['target']}`"
    peers = f"with ONNX Runtime {versions['onnxruntime']} and OpenVINO {versions['openvino']}"
    measured.publish(arguments, "speed", f"{origin}, {peers}, in {figures['rounds']} rounds.", speed_tables(figures))
    measured.publish(arguments, "scale", f"{origin}.", scale_table(figures))
    measured.publish(arguments, "paced", f"{origin}.", paced_table(figures))
    results.with_suffix(".svg").write_text(chart(figures))
    if arguments.write_docs:
        (measured.PAGE.parent / "images" / "speed.svg").write_text(chart(figures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    measured.add_flags(parser)
    arguments = parser.parse_args()
    publish(arguments.results, arguments)
