"""What the gpu engine's benchmarks share."""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Command = list[str | Path]
TIMED_OUT = 124


@dataclass(order=True)
class Timed:
    seconds: float
    output: str


class Bench:
    """Runs programs with caches of its own, which start cold."""

    def __init__(self, lanewise: Path, scratch: Path) -> None:
        self.lanewise, self.scratch = lanewise.resolve(), scratch
        self.profile = scratch / "bench.lw"

    def run(self, command: Command, **variables: str) -> Timed:
        caches = {
            "CUDA_CACHE_PATH": str(self.scratch / "cache"),
            "XDG_CACHE_HOME": str(self.scratch / "cache"),
        }
        start = time.perf_counter()
        done = subprocess.run(
            command,
            env=os.environ | caches | variables,
            capture_output=True,
            text=True,
            check=True,
        )
        return Timed(time.perf_counter() - start, done.stdout)

    def median(self, command: Command, repeats: int = 3) -> Timed:
        return statistics.median_low(self.run(command) for _ in range(repeats))

    def profiled(self, command: Command, *options: str) -> Command:
        return [
            self.lanewise,
            "run",
            "--engine",
            "gpu",
            "-o",
            self.profile,
            *options,
            *command,
        ]

    def kernels(self) -> list[dict[str, Any]]:
        """Those of the last profile."""
        return list(json.loads(self.run([self.lanewise, "report", "--format", "json", self.profile]).output)["kernels"])

    def clear_caches(self) -> None:
        shutil.rmtree(self.scratch / "cache", ignore_errors=True)

    def nsight_compute(self, command: Command, *options: str, patience: float = 0) -> float:
        """Its seconds: NaN where it is missing or may not read the counters, and infinity past a `patience`."""
        try:
            return self.run(["timeout", str(patience), "ncu", "--clock-control", "none", *options, *command]).seconds
        except subprocess.CalledProcessError as failure:
            return math.inf if failure.returncode == TIMED_OUT else math.nan


def print_row(name: str, *cells: str) -> None:
    print(name.ljust(24), *(cell.rjust(11) for cell in cells), flush=True)


def main(
    parser: argparse.ArgumentParser,
    measure: Callable[[Bench, argparse.Namespace], None],
) -> None:
    parser.add_argument("--lanewise", type=Path, required=True)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            measure(Bench(arguments.lanewise, Path(scratch)), arguments)
        except subprocess.CalledProcessError as failure:
            sys.exit(f"{failure.cmd[0]} failed; this benchmark needs a GPU.\n{failure.stderr.strip()}")
