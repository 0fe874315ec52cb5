#!/usr/bin/env python3
"""Measures the power of built programs' kernels on this machine's GPU, with the meter that `lanewise train` uses.

PROGRAMS has a folder NAME for each, with the program NAME and its case.json (see ../outside/run.py). WANTED has a
NAME.csv for each, with the columns symbol, grid, block and time_ns. OUT gets the same files with their power.
"""

import argparse
import fcntl
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HEADINGS = "symbol,grid,block,time_ns,period_ns,power_w,idle_w\n"
PATIENCE_SECONDS = 30


def start(wanted: Path, turn: Path, options: argparse.Namespace) -> subprocess.Popen[bytes]:
    folder = options.programs / wanted.stem
    out = options.out / wanted.name
    out.write_text(HEADINGS)
    settings = {
        "CUDA_INJECTION64_PATH": options.meter,
        "POWER_WANTED": wanted,
        "POWER_OUT": out,
        "POWER_TURN": turn,
        "POWER_READINGS": options.readings,
    }
    return subprocess.Popen(
        [folder / wanted.stem, *json.loads((folder / "case.json").read_text())["args"]],
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in settings.items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
    )


def record(group: list[Path], options: argparse.Namespace) -> list[str]:
    """Lets the programs start together, and have the GPU in turn once all wait. Returns those that failed."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    with tempfile.NamedTemporaryFile() as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        processes = [start(wanted, Path(turn.name), options) for wanted in group]
        while time.monotonic() < deadline and os.stat(turn.name).st_size < sum(p.poll() is None for p in processes):
            time.sleep(0.01)
        fcntl.flock(turn, fcntl.LOCK_UN)
        return [wanted.stem for wanted, process in zip(group, processes, strict=True) if process.wait() != 0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("meter", "programs", "wanted", "out"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--readings", type=int, default=2, help="of the sensor, for each kernel")
    parser.add_argument("--together", type=int, default=16, help="programs that start side by side")
    options = parser.parse_args()
    options.out.mkdir(exist_ok=True)
    files = sorted(options.wanted.glob("*.csv"))
    failed = [
        name
        for at in range(0, len(files), options.together)
        for name in record(files[at : at + options.together], options)
    ]
    print(f"{len(files) - len(failed)} of {len(files)} programs were measured", *failed, sep="\nfailed: ")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
