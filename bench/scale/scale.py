"""How memory and time grow with the number of launches and of ranks."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Cost:
    output: str
    seconds: float
    cpu_seconds: float
    peak_mb: float


def cost_of(*command: str | Path) -> Cost:
    """The times and the memory include the command's children."""
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return Cost(output, time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def launches_in(lanewise: Path, *profiles: Path) -> int:
    report = json.loads(cost_of(lanewise, "report", "--format", "json", *profiles).output)
    return sum(kernel["launches"] for kernel in report["kernels"])


def print_row(label: str, growth_mb: float | None, lanewise: Path, profiles: list[Path]) -> None:
    report = cost_of(lanewise, "report", *profiles)
    size_mb = sum(profile.stat().st_size for profile in profiles) / 2**20
    growth = "" if growth_mb is None else f"{growth_mb:.1f} MB"
    print(
        f"| {label} | {launches_in(lanewise, *profiles):,} | {growth} | {size_mb:.0f} MB "
        f"| {report.seconds:.1f} s | {report.cpu_seconds:.1f} s | {report.peak_mb:.0f} MB |",
        flush=True,
    )


def measure_launches(lanewise: Path, program: Path, count: int, kind: str, folder: Path) -> None:
    profile = folder / "launches.lw"
    few, many = (int(cost_of(lanewise, "run", "-q", "-o", profile, program, str(n), kind).output) for n in (16, count))
    print_row(f"{count:,} {kind}", (many - few) / 1024, lanewise, [profile])


def measure_ranks(lanewise: Path, program: Path, ranks: int, folder: Path) -> None:
    run = (lanewise, "run", "--engine", "cpu", "-q", "-o", folder / "rank%r.lw", program)
    cost_of("mpirun", "--oversubscribe", "-n", str(ranks), *run)
    print_row(f"{ranks} ranks", None, lanewise, sorted(folder.glob("rank*.lw")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lanewise", type=Path)
    parser.add_argument("launches", type=Path, help="launches.cu, built")
    parser.add_argument("--alike", type=int, nargs="*", default=[10**6, 10**7], metavar="COUNT")
    parser.add_argument("--varied", type=int, nargs="*", default=[10**6], metavar="COUNT")
    parser.add_argument("--mpi", type=Path, metavar="PROGRAM", help="a program to run on 64 ranks")
    arguments = parser.parse_args()
    print("| Run | Launches in the report | The process grew by | Profile | Report | Its CPU time | Its memory |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("alike", "varied"):
            for count in getattr(arguments, kind):
                measure_launches(arguments.lanewise, arguments.launches, count, kind, Path(folder))
        if arguments.mpi:
            measure_ranks(arguments.lanewise, arguments.mpi, 64, Path(folder))


if __name__ == "__main__":
    main()
