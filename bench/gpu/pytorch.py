#!/usr/bin/env python3
"""What profiling adds to a GPU-bound PyTorch training loop."""

import argparse
import importlib.util
import json
import sys
from pathlib import Path

import harness
from harness import Bench, print_row

WAYS = {"timeline-only": ["--timeline-only"], "default": []}


def measure(bench: Bench, arguments: argparse.Namespace) -> None:
    if not importlib.util.find_spec("torch"):
        print("\nPyTorch is not installed, so its training loop is left out.")
        return
    command: harness.Command = [
        sys.executable,
        Path(__file__).with_name("training.py"),
        str(arguments.steps),
    ]
    if arguments.compile:
        command.append("--compile")
        bench.run([*command[:2], "1", "--compile"])  # fills PyTorch's own cache
    plain = json.loads(bench.run(command).output)
    print()
    print_row("Training, seconds", "first steps", "the rest", "added", "in all", "losses")
    print_row("plain", f"{plain['warm_up']:.2f}", f"{plain['loop']:.2f}")
    for name in arguments.ways:
        run = json.loads(bench.run(bench.profiled(command, *WAYS[name])).output)
        in_all = (run["warm_up"] + run["loop"]) / (plain["warm_up"] + plain["loop"])
        added = f"{run['loop'] / plain['loop'] - 1:+.1%}", f"{in_all - 1:+.1%}"
        losses = "identical" if run["losses"] == plain["losses"] else "DIFFER"
        print_row(name, f"{run['warm_up']:.2f}", f"{run['loop']:.2f}", *added, losses)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--steps",
        type=int,
        default=700,
        help="by default about a minute's worth on an H100",
    )
    parser.add_argument(
        "--compile",
        action="store_true",
        help="use torch.compile, whose kernels are counted",
    )
    parser.add_argument("--ways", nargs="*", choices=WAYS, default=list(WAYS))
    harness.main(parser, measure)
