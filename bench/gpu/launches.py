#!/usr/bin/env python3
"""What an empty launch costs, beside bare CUPTI tracing, and what many of them do to the process's memory."""

import argparse
import statistics
from collections.abc import Callable
from pathlib import Path

import harness
from harness import Bench, print_row

TIMED_LAUNCHES, REPEATS = 100_000, 7


def microseconds_and_megabytes(output: str) -> tuple[float, float]:
    _, microseconds, _, kilobytes = output.split()
    return float(microseconds), int(kilobytes) / 1000


def measure_cost(bench: Bench, command: harness.Command, bare_cupti: Path) -> None:
    ways: dict[str, Callable[[], harness.Timed]] = {
        "plain": lambda: bench.run(command),
        "bare CUPTI": lambda: bench.run(command, CUDA_INJECTION64_PATH=str(bare_cupti.resolve())),
        "lanewise": lambda: bench.run(bench.profiled(command, "--quiet")),
    }
    rounds = [{name: microseconds_and_megabytes(way().output)[0] for name, way in ways.items()} for _ in range(REPEATS)]
    medians = {name: statistics.median(times[name] for times in rounds) for name in ways}
    print()
    print_row("An empty launch", "us", "/ bare")
    for name, microseconds in medians.items():
        print_row(name, f"{microseconds:.2f}", f"{microseconds / medians['bare CUPTI']:.2f}x")


def measure(bench: Bench, arguments: argparse.Namespace) -> None:
    empty: harness.Command = [arguments.workloads.resolve(), "empty"]
    measure_cost(bench, [*empty, str(TIMED_LAUNCHES)], arguments.bare_cupti)
    plain_megabytes = microseconds_and_megabytes(bench.run([*empty, "1000"]).output)[1]
    print()
    print_row("Launches", "recorded", "growth, MB", "run, s", "report, s")
    for launches in arguments.many:
        run = bench.run(bench.profiled([*empty, str(launches)], "--quiet"))
        growth = microseconds_and_megabytes(run.output)[1] - plain_megabytes
        report = bench.run([bench.lanewise, "report", bench.profile])
        recorded = sum(kernel["launches"] for kernel in bench.kernels())
        print_row(
            f"{launches:,}",
            f"{recorded:,}",
            f"{growth:.0f}",
            f"{run.seconds:.1f}",
            f"{report.seconds:.1f}",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", type=Path, help="workloads.cu, built")
    parser.add_argument("bare_cupti", type=Path, help="bare_cupti.c, built")
    parser.add_argument("--many", type=int, nargs="*", default=[1_000_000], metavar="LAUNCHES")
    harness.main(parser, measure)
