#!/usr/bin/env python3
"""Runs a folder of built CUDA programs under `lanewise check`, and gives its findings and its cost.

The folder is laid out as for run.py. The cost is the whole process's time over that of `lanewise run` on the cpu
engine, and the peak memory of both.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Cost:
    seconds: float
    peak_bytes: int


def cost_of(command: list[str], folder: Path, case: dict[str, Any], by_cpu: bool) -> Cost:
    start = time.monotonic()
    quiet = subprocess.DEVNULL
    environment = {**os.environ, **case.get("env", {})}
    with subprocess.Popen(command, cwd=folder, env=environment, stdin=quiet, stdout=quiet, stderr=quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    return Cost(usage.ru_utime + usage.ru_stime if by_cpu else time.monotonic() - start, usage.ru_maxrss * 1024)


def examine(program: Path, options: argparse.Namespace) -> float | None:
    """Prints one program's findings. Returns its ratio of times, if both runs finished."""
    case = json.loads((program / "case.json").read_text())
    if case.get("excluded"):
        return None
    tail = [*case.get("run_flags", []), "--timeout", str(options.timeout), "--", f"./{program.name}"]
    tail += case.get("args", [])
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(shutil.copytree(program, Path(temporary) / program.name))
        plain = None
        if not options.findings_only:
            plain = cost_of([options.lanewise, "run", "-q", "--engine", "cpu", *tail], folder, case, options.cpu_time)
        check = [options.lanewise, "check", "--format", "json", "-o", "found.json", *tail]
        checked = cost_of(check, folder, case, options.cpu_time)
        found = json.loads((folder / "found.json").read_text())
    ratio = checked.seconds / plain.seconds if plain and not found["failure"] else None
    line = f"{program.name}: {checked.seconds:.2f} s"
    if plain and ratio:
        line += f", {ratio:.1f}x; {checked.peak_bytes / 1e6:.0f} MB against {plain.peak_bytes / 1e6:.0f}"
    lines = [line, *found["notes"], *filter(None, [found["failure"]])]
    for finding in found["findings"]:
        places = " ".join(f"{Path(place['file'] or '?').name}:{place['line']}" for place in finding["places"])
        lines.append(f"{finding['rule']} in {(finding['kernel'] or '-')[:60]} ({places}): {finding['evidence']}")
    print("\n    ".join(lines), flush=True)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="only these programs")
    parser.add_argument("--lanewise", type=os.path.abspath, default=str(ROOT / "build/bin/lanewise"))
    parser.add_argument("--timeout", type=float, default=600, help="seconds for each run")
    parser.add_argument("--jobs", type=int, default=1, help="programs at once")
    parser.add_argument("--cpu-time", action="store_true", help="compare processor time, for a busy machine")
    parser.add_argument("--findings-only", action="store_true")
    options = parser.parse_intermixed_args()
    programs = [case.parent for case in sorted(options.folder.glob("*/case.json"))]
    chosen = [program for program in programs if not options.names or program.name in options.names]
    with ThreadPoolExecutor(options.jobs) as pool:
        ratios = [ratio for ratio in pool.map(lambda program: examine(program, options), chosen) if ratio]
    if ratios:
        print(f"\nTime over `lanewise run`, {len(ratios)} programs: median {statistics.median(ratios):.1f}x, ", end="")
        print(f"worst {max(ratios):.1f}x")


if __name__ == "__main__":
    main()
