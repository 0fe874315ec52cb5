#!/usr/bin/env python3
"""Compares the cache model with Nsight Compute, for the first launch of each kernel in the profiles that run.py left.

A program takes part if its folder has a truth.csv from `tests/truth/record.py --first N`.
"""

import argparse
import csv
import math
import re
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from compare import ROOT, first_launches

SECTOR_BYTES = 32
Caches = dict[str, Any]

# By column of truth.csv: what it is, and our figure for it.
FIGURES: dict[str, tuple[str, Callable[[Caches], float]]] = {
    "l2_sectors": ("L2 traffic", lambda c: (c["l2"]["read_bytes"] + c["l2"]["written_bytes"]) / SECTOR_BYTES),
    "dram_read_bytes": ("DRAM reads", lambda c: c["dram"]["read_bytes"]),
    "l1_missed_sectors": (
        "L1 misses",
        lambda c: c["l1"]["read_bytes"] * (1 - (c["l1"]["hit_rate"] or 0)) / SECTOR_BYTES,
    ),
}


def summary(ratios: list[float]) -> str:
    errors = sorted(abs(ratio - 1) for ratio in ratios)
    close = sum(error <= 0.15 for error in errors) / len(errors)
    near = sum(0.5 <= ratio <= 2 for ratio in ratios) / len(errors)
    return f"{len(errors)} | {statistics.median(errors):.1%} | {close:.0%} | {near:.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX", help="only the programs whose names match")
    parser.add_argument("--each", action="store_true", help="also print each kernel's figures over the GPU's")
    parser.add_argument("--lanewise", type=Path, default=ROOT / "build/bin/lanewise")
    options = parser.parse_args()
    ratios: dict[str, list[float]] = {column: [] for column in FIGURES}
    programs = set()
    for table in sorted(options.programs.glob("*/truth.csv")):
        program = table.parent.name
        profile = options.results / f"{program}.lw"
        if not re.search(options.only, program) or not profile.exists():
            continue
        launches = first_launches(options.lanewise, profile)
        for row in csv.DictReader(table.read_text().splitlines()):
            kernel = launches.get(row["kernel"])
            if not kernel or not kernel["caches"]:
                print(f"{program} {row['kernel']}: the profile has no traffic for it")
                continue
            programs.add(program)
            own = {
                column: ours(kernel["caches"]) / float(row[column])
                for column, (_, ours) in FIGURES.items()
                if float(row.get(column, 0)) > 0  # not so for the NaN of a launch that failed
            }
            for column, ratio in own.items():
                ratios[column].append(ratio)
            if options.each:
                cells = "".join(f"{own.get(column, math.nan):8.2f}" for column in FIGURES)
                print(f"{program:24.24} {kernel['name']:40.40}{cells}")
    if not programs:
        sys.exit("no kernel has both a profile and a truth.csv")
    print(f"Programs: {len(programs)}\n")
    print("| Figure | Kernels | Median error | Within 15% | Within 2x |\n|---|--:|--:|--:|--:|")
    for column, (title, _) in FIGURES.items():
        if ratios[column]:
            print(f"| {title} | {summary(ratios[column])} |")


if __name__ == "__main__":
    main()
