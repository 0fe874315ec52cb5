#!/usr/bin/env python3
"""Runs banks.cu's program under Nsight Compute and prints the wavefronts of each of its requests.

record_banks.py PROGRAM > banks-h100.csv
"""

import csv
import itertools
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable

METRICS = "memory_l1_wavefronts_shared,memory_l1_wavefronts_shared_ideal"
UNDER_TEST = re.compile(r"\s*(@!?P\d\s+)?(LDS|STS|ATOMS|LD|LDGSTS|LDSM|STSM)\b")


def measured(source_page: Iterable[str]) -> dict[str, list[str]]:
    """Per kernel, "wavefronts/ideal" for each machine instruction under test."""
    kernels: dict[str, list[str]] = {}
    for row in csv.reader(source_page):
        if row[0] == "Kernel Name":
            costs = kernels[row[1]] = []
        elif UNDER_TEST.match(row[1]):
            costs.append(f"{row[2]}/{row[3]}")
    return kernels


def print_table(cases: Iterable[str], kernels: dict[str, list[str]]) -> None:
    """The requests first, then a row per kernel with a cost for each of them."""
    groups = itertools.groupby(csv.reader(cases), key=lambda case: (case[0], case[1]))
    for number, ((kernel, size), group) in enumerate(groups):
        requests = list(group)
        if len(requests) != len(kernels[kernel]):
            sys.exit(f"{kernel} has {len(kernels[kernel])} accesses for {len(requests)} cases")
        if number == 0:
            print("masks", *dict.fromkeys(request[2] for request in requests), sep=",")
            for elements in dict.fromkeys(request[3] for request in requests):
                print("elements", elements, sep=",")
        print(kernel, size, " ".join(kernels[kernel]), sep=",")


def output_of(*command: str) -> list[str]:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        report = f"{folder}/banks.ncu-rep"
        output_of(
            "ncu",
            "--clock-control",
            "none",
            "--metrics",
            METRICS,
            "-o",
            report,
            sys.argv[1],
        )
        print_table(
            output_of(sys.argv[1]),
            measured(output_of("ncu", "-i", report, "--page", "source", "--csv")),
        )


if __name__ == "__main__":
    main()
