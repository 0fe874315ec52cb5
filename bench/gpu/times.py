#!/usr/bin/env python3
"""Kernel times in the report, beside those that an unprofiled run measures with events."""

import argparse
from pathlib import Path

import harness
from harness import Bench, print_row


def times_by_kernel(output: str) -> dict[str, float]:
    return {name: float(microseconds) for name, microseconds in map(str.split, output.splitlines())}


def measure(bench: Bench, arguments: argparse.Namespace) -> None:
    command: harness.Command = [arguments.workloads.resolve(), "kernels"]
    alone = times_by_kernel(bench.run(command).output)
    bare = times_by_kernel(bench.run(command, CUDA_INJECTION64_PATH=str(arguments.bare_cupti.resolve())).output)
    profiled = times_by_kernel(bench.run(bench.profiled(command)).output)
    print()
    print_row("Microseconds a launch", "alone", "bare CUPTI", "profiled", "reported", "error", "counted")
    for kernel in bench.kernels():
        name, reported = kernel["name"], kernel["time_ns"] / 1000
        if name in alone:
            times = (f"{time:.1f}" for time in (alone[name], bare[name], profiled[name], reported))
            counted = f"{kernel['counted_launches']}/{kernel['launches']}"
            print_row(name, *times, f"{reported / alone[name] - 1:+.1%}", counted)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", type=Path, help="workloads.cu, built")
    parser.add_argument("bare_cupti", type=Path, help="bare_cupti.c, built")
    harness.main(parser, measure)
