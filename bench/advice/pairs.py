#!/usr/bin/env python3
"""Checks the advice on a GPU: each top finding's expected speed-up against that of its fix. See docs/advice.md.

A pair is two kernels NAME_before and NAME_after in pairs.cu, or a folder with the programs `before` and `after` and a
case.json: {"args": [...], "kernel": the one that was changed, "rule": whose fix was applied}. A profile that is already in the
folder of profiles is not made again, so the table can be worked out anew without a GPU.
"""

import argparse
import json
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Report = dict[str, Any]


@dataclass
class Pair:
    name: str
    is_outside: bool
    rule: str
    before_us: float
    measured: float
    expected: dict[str, float]  # by the engine whose profile gave the finding

    def error(self, engine: str) -> float:
        return self.expected[engine] / self.measured - 1


@dataclass
class Profiler:
    lanewise: Path
    folder: Path

    def report(self, name: str, options: list[str], command: list[str], cwd: Path) -> Report:
        profile = self.folder / f"{name}.lw"
        if not profile.exists():
            run = [str(self.lanewise), "run", "--quiet", "-o", str(profile), *options, "--", *command]
            subprocess.run(run, cwd=cwd, stdout=subprocess.DEVNULL, check=True)
        text = subprocess.check_output([self.lanewise, "report", profile, "--format", "json"])
        report: Report = json.loads(text)
        return report


def time_us(report: Report, kernel: str) -> float:
    return float(sum(k["time_ns"] * k["launches"] for k in report["kernels"] if k["name"] == kernel)) / 1000


def top_finding(report: Report, kernel: str) -> Report:
    none = {"rule": "none", "speedup": 1.0}
    return next((finding for finding in report["findings"] if finding["kernel"] == kernel), none)


def pair_of(name: str, is_outside: bool, kernel: str, befores: dict[str, Report], after_us: float) -> Pair:
    """An engine whose top finding is of another rule than the one applied expects nothing of this fix."""
    findings = {engine: top_finding(report, kernel) for engine, report in befores.items()}
    rule = findings["gpu"]["rule"]
    expected = {engine: finding["speedup"] for engine, finding in findings.items() if finding["rule"] == rule}
    before_us = time_us(befores["gpu"], kernel)
    return Pair(name, is_outside, rule, before_us, before_us / after_us, expected)


def own_pairs(profiler: Profiler, program: Path, engines: list[str]) -> list[Pair]:
    launches = {"gpu": 5, "cpu": 1}
    reports = {
        engine: profiler.report(f"own-{engine}", ["--engine", engine], [str(program), str(launches[engine])], Path())
        for engine in engines
    }
    timed = reports["gpu"]
    names = dict.fromkeys(k["name"].removesuffix("_before") for k in timed["kernels"] if "_before" in k["name"])
    pairs = [pair_of(name, False, f"{name}_before", reports, time_us(timed, f"{name}_after")) for name in names]
    for pair in pairs:
        pair.before_us /= launches["gpu"]
    return pairs


def outside_pair(profiler: Profiler, folder: Path, engines: list[str]) -> Pair:
    case = json.loads((folder / "case.json").read_text())
    kernel, name = case["kernel"], folder.name
    befores = {
        engine: profiler.report(f"{name}-{engine}", ["--engine", engine], ["./before", *case["args"]], folder)
        for engine in engines
    }
    after = profiler.report(f"{name}-after", ["--engine", "gpu"], ["./after", *case["args"]], folder)
    pair = pair_of(name, True, kernel, befores, time_us(after, kernel))
    if pair.rule != case["rule"]:
        print(f"{name}: the top finding is now {pair.rule}, but {case['rule']} was fixed", file=sys.stderr)
    return pair


def print_table(pairs: list[Pair], engines: list[str]) -> None:
    print("| Pair | Top finding | Before, µs | Measured |" + "".join(f" Expected ({e} engine) |" for e in engines))
    print("|---|---|--:|--:|" + "--:|" * len(engines))
    for pair in pairs:
        cells = [f"{pair.expected[e]:.2f}× ({pair.error(e):+.0%})" if e in pair.expected else "–" for e in engines]
        print(f"| {pair.name} | `{pair.rule}` | {pair.before_us:,.0f} | {pair.measured:.2f}× | {' | '.join(cells)} |")


def print_summary(title: str, pairs: list[Pair], engines: list[str]) -> None:
    if not pairs:
        return
    print(f"{title}: {sum(pair.measured > 1.02 for pair in pairs)} of {len(pairs)} are over 2% faster", end="")
    for engine in engines:
        errors = [abs(pair.error(engine)) for pair in pairs if engine in pair.expected]
        print(f"; median error {statistics.median(errors):.0%} from the {engine} engine", end="")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build tree")
    parser.add_argument("--profiles", type=Path, required=True, help="the folder to keep the profiles in")
    parser.add_argument("--outside", type=Path, help="a folder of pairs")
    parser.add_argument("--cpu", action="store_true", help="also give what the cpu engine expects")
    options = parser.parse_args()
    options.profiles.mkdir(parents=True, exist_ok=True)
    build = options.build.resolve()
    profiler = Profiler(build / "bin/lanewise", options.profiles.resolve())
    engines = ["gpu", "cpu"] if options.cpu else ["gpu"]

    own = own_pairs(profiler, build / "programs/advice_pairs", engines)
    cases = sorted(options.outside.glob("*/case.json")) if options.outside else []
    outside = [outside_pair(profiler, case.parent, engines) for case in cases]
    print_table(outside + own, engines)
    print()
    for title, pairs in (("Outside", outside), ("Own", own), ("All", outside + own)):
        print_summary(title, pairs, engines)


if __name__ == "__main__":
    main()
