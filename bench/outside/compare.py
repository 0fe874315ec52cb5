#!/usr/bin/env python3
"""Compares the profiles that run.py left with Nsight Compute's counts, for the first launch of each kernel.

A program takes part if its folder has a truth.csv from `tests/truth/record.py --first N`.
"""

import argparse
import csv
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
SECTORS = "global_load_sectors", "global_store_sectors"
CONFLICT = 1.01  # wavefronts over their ideal, from which a kernel has conflicts

Counts = dict[str, float]


def first_launches(lanewise: Path, profile: Path) -> dict[str, dict[str, Any]]:
    """What the JSON report says of each symbol's first launch, if that one finished."""
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copy(profile, folder)
        with closing(sqlite3.connect(copy)) as database, database:
            database.execute("""DELETE FROM launch WHERE method = 'partial' OR id NOT IN (
                SELECT min(launch.id) FROM launch JOIN shape ON shape.id = launch.shape
                JOIN kernel ON kernel.id = shape.kernel GROUP BY kernel.symbol)""")
        report = subprocess.run(
            [lanewise, "report", copy, "--format", "json"],
            capture_output=True,
            check=True,
        )
    return {kernel["symbol"]: kernel for kernel in json.loads(report.stdout)["kernels"] if kernel["counted_launches"]}


def sector_miss(ours: Counts, truth: Counts) -> str | None:
    misses = [
        f"{name} {ours[name]:.0f}, on the GPU {truth[name]:.0f}"
        for name in SECTORS
        if abs(ours[name] - truth[name]) > truth[name] / 100
    ]
    return "; ".join(misses) or None


def conflict_miss(ours: Counts, truth: Counts) -> str | None:
    pairs = [(counts["shared_wavefronts"], counts["shared_wavefronts_ideal"]) for counts in (ours, truth)]
    if len({actual > CONFLICT * ideal for actual, ideal in pairs}) == 1:
        return None
    return "wavefronts {:.0f} of an ideal {:.0f}, on the GPU {:.0f} of {:.0f}".format(*pairs[0], *pairs[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--lanewise", type=Path, default=ROOT / "build/bin/lanewise")
    options = parser.parse_args()
    compared, programs, sector_misses, with_shared, conflict_misses = 0, set(), 0, 0, 0
    for table in sorted(options.programs.glob("*/truth.csv")):
        program = table.parent.name
        profile = options.results / f"{program}.lw"
        launches = first_launches(options.lanewise, profile) if profile.exists() else {}
        for row in csv.DictReader(table.read_text().splitlines()):
            symbol = row.pop("kernel")
            if symbol not in launches:
                print(f"{program} {symbol}: not in the profile")
                continue
            truth = {name: float(value) for name, value in row.items()}
            ours = launches[symbol]["counts"]
            sectors, conflicts = sector_miss(ours, truth), conflict_miss(ours, truth)
            for miss in filter(None, (sectors, conflicts)):
                print(f"{program} {symbol}: {miss}")
            compared += 1
            programs.add(program)
            sector_misses += bool(sectors)
            with_shared += bool(truth["shared_wavefronts"] or ours["shared_wavefronts"])
            conflict_misses += bool(conflicts)
    if not compared:
        sys.exit("no kernel has both a profile and a truth.csv")
    print(f"{compared} kernels of {len(programs)} programs")
    print(f"load and store sectors both within 1%: {compared - sector_misses} of {compared}")
    print(f"conflicts where the GPU has them, and only there: {with_shared - conflict_misses} of {with_shared}")


if __name__ == "__main__":
    main()
