#!/usr/bin/env python3
"""Measures how well `lanewise predict` does from cpu-engine profiles, on whole programs.

PROGRAMS has a folder NAME for each, with the program NAME and its case.json (see ../outside/run.py), in which "half"
can say "choose" or "report". The steps fill RESULTS, and need not run on one machine:

    cpu    profiles each program with no GPU, into RESULTS/cpu
    gpu    times each on this machine's GPU, into RESULTS/gpu, and lists its kernels in RESULTS/wanted;
           ../power/record.py METER PROGRAMS RESULTS/wanted RESULTS/power then measures their power
    score  prints the errors

A kernel counts once, in the launch shape that takes the most time.
"""

import argparse
import csv
import json
import math
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scatter import Panel, Point, draw

ROOT = Path(__file__).resolve().parents[2]
PREDICTORS = ("analytical", "learned", "corrected")
LONG_NS = 50_000
Json = dict[str, Any]
Key = tuple[str, str, str, int]


@dataclass
class Kernel:
    program: str
    name: str
    time_ns: float
    power_w: float | None
    roofline_ns: float
    predictions: dict[str, Json]


def ask(options: argparse.Namespace, *words: str | Path) -> Json:
    answer: Json = json.loads(subprocess.check_output([options.lanewise, *words, "--format", "json"]))
    return answer


def key_of(kernel: Json) -> Key:
    grid, block = ("x".join(map(str, kernel[part])) for part in ("grid", "block"))
    return kernel["symbol"], grid, block, kernel["shared_bytes"]


def heaviest(kernels: list[Json], each_shape: bool) -> list[Json]:
    timed = sorted((k for k in kernels if k["time_ns"]), key=lambda k: k["time_ns"] * k["launches"])
    return timed if each_shape else list({kernel["symbol"]: kernel for kernel in timed}.values())


def programs(options: argparse.Namespace) -> Iterator[tuple[Path, Json]]:
    for path in sorted(options.programs.glob("*/case.json")):
        case = json.loads(path.read_text())
        if not case.get("excluded") and options.half in (None, case.get("half")):
            yield path.parent, case


def record(options: argparse.Namespace) -> int:
    flags = ["--timeline-only"] if options.step == "gpu" else ["--gpu", options.gpu]
    (options.results / options.step).mkdir(parents=True, exist_ok=True)
    failed = 0
    for folder, case in programs(options):
        profile = options.results / options.step / f"{folder.name}.lw"
        command = [options.lanewise, "run", "--quiet", "--engine", options.step, *flags, "-o", profile]
        command += [f"./{folder.name}", *case.get("args", [])]
        if subprocess.call(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL):
            print(f"{folder.name} failed", file=sys.stderr)
            failed += 1
        elif options.step == "gpu":
            kernels = heaviest(ask(options, "report", profile)["kernels"], each_shape=False)
            rows = [",".join([*key_of(kernel)[:3], str(round(kernel["time_ns"]))]) for kernel in kernels]
            wanted = options.results / "wanted" / f"{folder.name}.csv"
            wanted.parent.mkdir(exist_ok=True)
            wanted.write_text("\n".join(["symbol,grid,block,time_ns", *rows, ""]))
    return 1 if failed else 0


def roofline_ns(kernel: Json) -> float:
    """An empty launch, and then the FLOPs at their peak or the footprint at DRAM's, whichever takes longer."""
    roofline = kernel["roofline"]
    footprint = kernel["caches"]["footprint_bytes"] if kernel["caches"] else 0
    body = max(roofline["flops"] / roofline["peak_gflops"], footprint / roofline["levels"]["dram"]["peak_gbs"])
    return float(kernel["model"]["launch_ns"] + body)


def kernels_of(program: str, options: argparse.Namespace) -> Iterator[Kernel]:
    cpu, gpu = (options.results / step / f"{program}.lw" for step in ("cpu", "gpu"))
    if not cpu.exists() or not gpu.exists():
        print(f"{program} lacks a profile", file=sys.stderr)
        return
    counted = {key_of(kernel): kernel for kernel in ask(options, "report", cpu)["kernels"] if kernel["model"]}
    predicted = {
        predictor: {
            key_of(kernel): kernel["predictions"][0]
            for kernel in ask(options, "predict", cpu, "--gpu", options.gpu, "--predictor", predictor)["kernels"]
        }
        for predictor in ("default", *PREDICTORS)
    }
    readings = options.results / "power" / f"{program}.csv"
    rows = csv.DictReader(readings.read_text().splitlines() if readings.exists() else [])
    watts = {(row["symbol"], row["grid"], row["block"]): float(row["power_w"]) for row in rows if row["power_w"]}
    for kernel in heaviest(ask(options, "report", gpu)["kernels"], options.each_shape):
        key = key_of(kernel)
        if key not in counted:
            print(f"{program}: the cpu engine has no such launch of {kernel['name']}", file=sys.stderr)
        elif not (options.each_shape and kernel["name"].startswith("prepare_")):
            predictions = {predictor: table[key] for predictor, table in predicted.items()}
            yield Kernel(
                program, kernel["name"], kernel["time_ns"], watts.get(key[:3]), roofline_ns(counted[key]), predictions
            )


def print_row(title: str, kernels: list[Kernel], ratio_of: Callable[[Kernel], float], near: float) -> None:
    ratios = [ratio_of(kernel) for kernel in kernels]
    errors = sorted(abs(ratio - 1) for ratio in ratios)
    long = [abs(ratio_of(kernel) - 1) for kernel in kernels if kernel.time_ns > LONG_NS] or [math.nan]
    close = sum(error <= near for error in errors) / len(errors)
    twice = sum(0.5 <= ratio <= 2 for ratio in ratios) / len(errors)
    figures = statistics.median(errors), statistics.median(long), errors[len(errors) * 9 // 10]
    print(f"| {title} | " + " | ".join(f"{figure:.1%}" for figure in figures) + f" | {close:.0%} | {twice:.0%} |")


def print_table(
    kernels: list[Kernel], field: str, baseline: str, guess: Callable[[Kernel], float], near: float
) -> None:
    def ratio(predictor: str) -> Callable[[Kernel], float]:
        return lambda kernel: float(kernel.predictions[predictor][field] or math.inf) / float(getattr(kernel, field))

    title = "Time" if field == "time_ns" else "Power"
    print(f"\n| {title} | Median error | Of kernels over 50 us | 90th percentile | Within {near:.0%} | Within 2x |")
    print("|---|--:|--:|--:|--:|--:|")
    for predictor in PREDICTORS:
        is_default = all(k.predictions[predictor][field] == k.predictions["default"][field] for k in kernels)
        print_row(predictor + " (default)" * is_default, kernels, ratio(predictor), near)
    print_row(baseline, kernels, lambda kernel: guess(kernel) / float(getattr(kernel, field)), near)
    ranges = [(k.predictions["default"][field.replace("_", "_range_")], getattr(k, field)) for k in kernels]
    held = sum(bool(ends) and ends[0] <= measured <= ends[1] for ends, measured in ranges)
    print(f"\nThe default's range holds {held} of {len(kernels)}.")


def points(kernels: list[Kernel], field: str, scale: float) -> list[Point]:
    return [
        Point(f"{k.program}: {k.name}", getattr(k, field) * scale, k.predictions["default"][field] * scale)
        for k in kernels
        if k.predictions["default"][field]
    ]


def score(options: argparse.Namespace) -> int:
    kernels = [kernel for folder, _ in programs(options) for kernel in kernels_of(folder.name, options)]
    if not kernels:
        sys.exit("no kernel has both profiles")
    for kernel in kernels if options.each else []:
        ratio = (kernel.predictions["default"]["time_ns"] or math.nan) / kernel.time_ns
        print(f"{kernel.program:28.28} {kernel.name:44.44} {kernel.time_ns / 1000:10.1f} us {ratio:6.2f}")
    times = sorted(kernel.time_ns for kernel in kernels)
    print(
        f"{len(kernels)} kernels of {len({kernel.program for kernel in kernels})} programs,",
        f"{sum(time > LONG_NS for time in times)} of them over 50 us, from {times[0] / 1000:.1f} to {times[-1] / 1000:.0f} us",
    )
    print_table(kernels, "time_ns", "plain roofline", lambda kernel: kernel.roofline_ns, 0.15)
    panels = [Panel("Time", "us", points(kernels, "time_ns", 1e-3), logarithmic=True, band=2, band_words="2x")]
    if powered := [kernel for kernel in kernels if kernel.power_w]:
        constant = statistics.median(kernel.power_w or 0 for kernel in powered)
        print_table(powered, "power_w", f"a constant, their median of {constant:.0f} W", lambda _: constant, 0.05)
        panels.append(Panel("Power", "W", points(powered, "power_w", 1), logarithmic=False, band=1.1, band_words="10%"))
    if options.plot:
        options.plot.write_text(draw(panels))
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("cpu", "gpu", "score"))
    for name in ("programs", "results"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--half", choices=("choose", "report"), help="only those programs")
    parser.add_argument("--gpu", default="h100", help="the GPU of the gpu step")
    parser.add_argument(
        "--each", action="store_true", help="also print each kernel's time, and predicted over measured"
    )
    parser.add_argument("--each-shape", action="store_true", help="count every launch shape, as for mechanisms/")
    parser.add_argument("--plot", type=Path, metavar="FILE.svg", help="draw predicted against measured")
    parser.add_argument("--lanewise", type=lambda text: Path(text).resolve(), default=ROOT / "build/bin/lanewise")
    options = parser.parse_args()
    return score(options) if options.step == "score" else record(options)


if __name__ == "__main__":
    sys.exit(main())
