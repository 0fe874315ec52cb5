"""The processor time of `lanewise check` over that of `lanewise run`, as whole processes on one thread."""

import argparse
import os
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

REPEATS = 3


def run(*command: str | Path) -> tuple[float, str]:
    """Its processor seconds, and what it prints."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        command, env=os.environ | {"LANEWISE_THREADS": "1"}, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lanewise", type=Path)
    parser.add_argument("program", type=Path, help="kinds.cu, built")
    parser.add_argument("names", nargs="*", help="only these kinds")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        plain = (arguments.lanewise, "run", "-q", "--engine", "cpu", "-o", Path(folder) / "kind.lw", arguments.program)
        print("| Kind | `run`, s | `check`, s | Ratio |\n|---|--:|--:|--:|")
        for name in arguments.names or run(*plain)[1].split():
            ways = plain, (arguments.lanewise, "check", arguments.program)
            ran, checked = (statistics.median(run(*way, name)[0] for _ in range(REPEATS)) for way in ways)
            print(f"| `{name}` | {ran:.2f} | {checked:.2f} | {checked / ran:.1f} |", flush=True)


if __name__ == "__main__":
    main()
