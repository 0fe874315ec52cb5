#!/usr/bin/env python3
"""The whole process of a program whose every launch is counted, beside Nsight Compute."""

import argparse
import math
from pathlib import Path

import harness
from harness import Bench, print_row


def measure(bench: Bench, arguments: argparse.Namespace) -> None:
    command: harness.Command = [arguments.program.resolve()]
    plain = bench.median(command).seconds
    bench.clear_caches()
    cold = bench.run(bench.profiled(command)).seconds
    patience = arguments.patience * cold
    kernels = bench.kernels()
    counted, launches = (sum(kernel[name] for kernel in kernels) for name in ("counted_launches", "launches"))
    print(f"\n{arguments.program.name}: {counted} of {launches} launches counted")
    print_row("", "seconds", "/ cold")

    def show(name: str, seconds: float) -> None:
        over, seconds = ("over ", patience) if math.isinf(seconds) else ("", seconds)
        print_row(name, f"{over}{seconds:.2f}", f"{over}{seconds / cold:.1f}x")

    show("plain", plain)
    show("lanewise, cold cache", cold)
    show("lanewise, warm cache", bench.median(bench.profiled(command)).seconds)
    if arguments.peer != "none":
        show("ncu", bench.nsight_compute(command))
    if arguments.peer == "full":
        show("ncu --set full", bench.nsight_compute(command, "--set", "full", patience=patience))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="such as tests/truth/patterns.cu, built")
    parser.add_argument(
        "--peer",
        choices=("none", "default", "full"),
        default="full",
        help="Nsight Compute's sets",
    )
    parser.add_argument("--patience", type=float, default=0, help="stop the full set after this many cold runs' time")
    harness.main(parser, measure)
