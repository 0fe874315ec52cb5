#!/usr/bin/env python3
"""How much slower than its kernel a twin is, for each sampling, beside a launch under Nsight Compute."""

import argparse
import math
import os
import sqlite3
import statistics
from contextlib import closing
from pathlib import Path

import harness
from harness import Bench, print_row

SAMPLINGS = ("warp", "block", "grid")
PEER_LAUNCHES = 2  # it takes a good part of a second for each

# For each launch shape: the time of all its launches, and by how much a twin is slower.
SHAPES = """
WITH twin AS (SELECT correlation, duration_ns FROM event JOIN activity ON activity.id = activity WHERE name = 'twin')
SELECT sum(launch.duration_ns), total(twin.duration_ns) / sum(launch.duration_ns) FILTER (WHERE twin.duration_ns)
FROM launch LEFT JOIN twin USING (correlation) GROUP BY shape
"""


def query(bench: Bench, statement: str) -> list[tuple[float, ...]]:
    with closing(sqlite3.connect(bench.profile)) as profile:
        return profile.execute(statement).fetchall()


def twin_slowdown(bench: Bench, command: harness.Command, sampling: str) -> float:
    """As if every launch were counted."""
    bench.run(bench.profiled(command, "--quiet", "--sample", sampling))
    shapes = [(time, slowdown) for time, slowdown in query(bench, SHAPES) if slowdown]
    return sum(time * slowdown for time, slowdown in shapes) / sum(time for time, _ in shapes)


def peer_slowdown(bench: Bench, command: harness.Command, startup_seconds: float) -> float:
    """What profiling the first launches adds to the process, against their time in the last profile."""
    times = query(bench, f"SELECT duration_ns FROM launch ORDER BY start_ns LIMIT {PEER_LAUNCHES}")
    added = bench.nsight_compute(command, "--launch-count", str(PEER_LAUNCHES)) - startup_seconds
    return 1 + max(added - bench.run(command).seconds, 0) * 1e9 / sum(time for (time,) in times)


def commands_of(arguments: argparse.Namespace) -> dict[str, harness.Command]:
    if not arguments.programs:
        print("\nPOLYBENCH names no folder of PolyBench/GPU's built programs, so lanewise's own kernels stand in.")
        names = ("product", "stencil", "rows", "columns", "scale", "gather")
        return {name: [arguments.workloads.resolve(), name] for name in names}
    found = sorted(Path(arguments.programs).resolve().rglob("*"))
    return {path.stem: [path] for path in found if path.is_file() and path.read_bytes().startswith(b"\x7fELF")}


def measure(bench: Bench, arguments: argparse.Namespace) -> None:
    commands = commands_of(arguments)
    first = next(iter(commands.values()))
    startup = (
        math.nan
        if arguments.no_peer
        else bench.nsight_compute(first, "-k", "no_such_kernel") - bench.run(first).seconds
    )
    print()
    print_row("Slowdown", "kernels, ms", *SAMPLINGS, "ncu")
    rows = []
    for name, command in commands.items():
        row = [twin_slowdown(bench, command, sampling) for sampling in SAMPLINGS]
        row.append(math.nan if math.isnan(startup) else peer_slowdown(bench, command, startup))
        rows.append(row)
        ((time_ns,),) = query(bench, "SELECT sum(duration_ns) FROM launch")
        print_row(name, f"{time_ns / 1e6:.2f}", *(f"{slowdown:.2f}x" for slowdown in row))
    means = (math.exp(statistics.fmean(map(math.log, column))) for column in zip(*rows, strict=True))
    print_row("geometric mean", "", *(f"{mean:.2f}x" for mean in means))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", type=Path, help="workloads.cu, built")
    parser.add_argument(
        "--programs",
        default=os.environ.get("POLYBENCH"),
        help="a folder of programs to run instead",
    )
    parser.add_argument("--no-peer", action="store_true", help="leave Nsight Compute out")
    harness.main(parser, measure)
