#!/usr/bin/env python3
"""Checks the gpu engine on a real GPU: programs behave as they do alone, and counts are the cpu engine's."""

import argparse
import csv
import fnmatch
import functools
import importlib.util
import json
import math
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TRUTH = Path(__file__).resolve().parent.parent / "truth"
CLIENTS = Path(__file__).resolve().parent / "clients"
TIMEOUT_SECONDS = 120
# Where their lanes meet is ptxas's choice, and not the one that the cpu engine makes.
MEET_ELSEWHERE = {
    "search_until_found",
    "two_ways_out",
    "break_and_return",
    "found_or_not",
    "calls",
}


@dataclass
class Run:
    status: int
    out: str
    err: str
    report: dict

    def kernel(self, name: str) -> dict:
        found = [kernel for kernel in self.report["kernels"] if kernel["name"] == name]
        expect(found, f"{name} is missing from the profile")
        return found[0]

    def line(self, kernel: str, count: str) -> tuple[str, int]:
        """The place with most of a count."""
        expect(self.kernel(kernel)["counts"], f"{kernel} was not counted: {self.notes}")
        line = max(self.kernel(kernel)["lines"], key=lambda line: line["counts"][count])
        return Path(line["file"]).name, line["line"]

    @property
    def rules(self) -> set[str]:
        return {finding["rule"] for finding in self.report["findings"]}

    @property
    def notes(self) -> str:
        return "\n".join(note["message"] for note in self.report["notes"])


@dataclass
class Expected:
    """Of one kernel in a scenario of hazards.cu."""

    kernel: str
    launches: int
    counted: int | range  # a range where it depends on how fast counting is
    note: str = ""


SCENARIOS = {
    "repeats": Expected("collatz", 100, range(38, 101)),
    "managed": Expected("collatz", 5, 1, "managed memory"),
    "mapped": Expected("collatz", 5, 1, "host memory"),
    "pool": Expected("collatz", 4, 3),
    "managed_variable": Expected("top_up", 2, 1, "managed variable"),
    "pointers": Expected("follow", 2, 1, "pointers that may lead"),
    "graph": Expected("collatz", 7, 1, "CUDA graph"),
    "steady_graph": Expected("add_to_first", 16, 16),
    "extended": Expected("collatz", 2, 2, "mapa"),
    "streams": Expected("spin", 8, 1),
    "cooperative": Expected("rotate", 1, 1),
    "large_block": Expected("use_much", 1, 1),
    "heap": Expected("use_heap", 2, 1, "device heap"),
    "function_pointer": Expected("call_pointer", 1, 0, "through a pointer"),
    "failed_assertion": Expected("insist", 1, 0, "assertion"),
    "fault": Expected("number", 2, 2),
    "fault_in_rehearsal": Expected("collatz", 1, 0, "CUDA_ERROR_ILLEGAL_ADDRESS"),
    "waits_for_host": Expected("await", 1, 0, "may wait"),
    "waits_for_kernel": Expected("await", 1, 0, "may wait"),
    "threads": Expected("collatz", 50, range(1, 51)),
    "reset": Expected("collatz", 4, 4),
    "forks": Expected("collatz", 4, 3),
    "ends_early": Expected("spin", 1, 1),
    "full_memory": Expected("collatz", 5, 1, "no room"),
}
RUN_ALONE = {"full_memory", "events", "killed", "streams", "streams_ladder"}


def expect(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def expect_equal(got: object, wanted: object, what: str) -> None:
    expect(got == wanted, f"{what}: {got!r}, not {wanted!r}")


def run(*command: str | Path, folder: Path | None = None) -> Run:
    done = subprocess.run(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    return Run(
        done.returncode if done.returncode >= 0 else 128 - done.returncode,
        done.stdout,
        done.stderr,
        {},
    )


def expect_same_counts(gpu: Run, cpu: Run) -> None:
    def shapes(profiled: Run) -> list:
        return [(k["symbol"], k["grid"], k["block"], k["launches"]) for k in profiled.report["kernels"]]

    expect_equal(shapes(gpu), shapes(cpu), "launches")
    differences = []
    for ours, theirs in zip(gpu.report["kernels"], cpu.report["kernels"], strict=True):
        expect(ours["counts"], f"{ours['name']} was not counted: {gpu.notes}")
        unequal = [
            f"{name} {value} != {theirs['counts'][name]}"
            for name, value in ours["counts"].items()
            if not math.isclose(value, theirs["counts"][name], rel_tol=1e-12)
            and (ours["name"] not in MEET_ELSEWHERE or name == "thread_instructions")
        ]
        if unequal:
            differences.append(f"{ours['name']} ({ours['counted_launches']}/{ours['launches']}): {', '.join(unequal)}")
    expect(
        not differences,
        "counts differ from the cpu engine's:\n    " + "\n    ".join(differences),
    )


class Checks:
    def __init__(self, lanewise: Path, programs: Path) -> None:
        self.lanewise, self.programs = lanewise.resolve(), programs.resolve()

    def profile(self, *command: str | Path, engine: str = "gpu", folder: Path | None = None) -> Run:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "check.lw"
            result = run(
                self.lanewise,
                "run",
                "--quiet",
                "--engine",
                engine,
                "-o",
                path,
                *command,
                folder=folder,
            )
            expect(path.exists(), f"no profile, status {result.status}: {result.err}")
            result.report = json.loads(run(self.lanewise, "report", "--format", "json", path).out)
        return result

    def profile_unchanged(self, program: str, *arguments: str) -> Run:
        alone, profiled = (
            run(self.programs / program, *arguments),
            self.profile(self.programs / program, *arguments),
        )
        expect_equal(profiled.out, alone.out, "output")
        expect_equal(profiled.status, alone.status, f"status ({profiled.err})")
        expect_equal(
            profiled.err.count("Assertion"),
            alone.err.count("Assertion"),
            "failed assertions",
        )
        return profiled

    def patterns(self) -> None:
        profiled = self.profile(self.programs / "gpu_patterns")
        expect_equal(profiled.out, (TRUTH / "patterns-h100.out").read_text(), "hashes")
        for row in csv.DictReader((TRUTH / "patterns-h100.csv").read_text().splitlines()):
            kernel = profiled.kernel(row["kernel"])
            expect(
                kernel["counts"] and kernel["time_source"] == "measured",
                f"{row['kernel']}: {profiled.notes}",
            )
            got = dict(kernel["counts"], shared_bytes=kernel["shared_bytes"])
            got["global_sectors_ideal"] = got["global_load_sectors_ideal"] + got["global_store_sectors_ideal"]
            if profiled.report["gpu"].startswith(("H100", "H200")):
                got.update(
                    registers=kernel["registers"],
                    occupancy=kernel["occupancy"]["theoretical"],
                )
            for name in got.keys() & row.keys():
                if not (row["kernel"] == "matmul_tiled" and "wavefronts" in name):  # ptxas merges its loads
                    expect_equal(got[name], float(row[name]), f"{row['kernel']} {name}")
        expect_same_counts(profiled, self.profile(self.programs / "gpu_patterns", engine="cpu"))

    def hard(self, program: str, *arguments: str) -> None:
        profiled = self.profile_unchanged(program, *arguments)
        expect_equal(
            "in its place" in profiled.notes,
            bool(arguments),
            f"a twin stood in ({profiled.notes})",
        )
        expect_same_counts(profiled, self.profile(self.programs / program, *arguments, engine="cpu"))

    def scenario(self, name: str) -> None:
        profiled, expected = (
            self.profile_unchanged("gpu_hazards", name),
            SCENARIOS[name],
        )
        kernel = profiled.kernel(expected.kernel)
        counted = expected.counted if isinstance(expected.counted, range) else [expected.counted]
        expect_equal(kernel["launches"], expected.launches, "launches")
        expect(
            kernel["counted_launches"] in counted,
            f"{kernel['counted_launches']} were counted: {profiled.notes}",
        )
        expect(
            expected.note in profiled.notes,
            f"no note says {expected.note!r}: {profiled.notes}",
        )
        expect("no record" not in profiled.notes, profiled.notes)
        expect(
            all("lanewise" not in kernel["name"] for kernel in profiled.report["kernels"]),
            "a twin shows",
        )

    def killed(self) -> None:
        profiled = self.profile(self.programs / "gpu_hazards", "killed")
        expect_equal(profiled.status, 128 + signal.SIGKILL, "status")
        expect_equal(profiled.kernel("spin")["launches"], 20, "finished launches")

    def events(self) -> None:
        def event_ms(result: Run) -> float:
            return float(re.findall(r"events: (\S+)", result.err)[0])

        alone = event_ms(run(self.programs / "gpu_hazards", "events"))
        profiled = self.profile(self.programs / "gpu_hazards", "events")
        for what, got in (
            ("events", event_ms(profiled)),
            ("time_ns", profiled.kernel("spin")["time_ns"] / 1e6),
        ):
            expect(
                math.isclose(got, alone, rel_tol=0.05),
                f"{what} gives {got} ms, and the program alone {alone}",
            )

    def no_ptx(self) -> None:
        profiled = self.profile_unchanged("gpu_hazards_no_ptx", "repeats")
        kernel = profiled.kernel("collatz")
        expect(
            kernel["time_ns"] and kernel["registers"] and kernel["occupancy"],
            f"it lacks figures: {kernel}",
        )
        expect(
            not kernel["counts"] and "PTX" in profiled.notes,
            f"no note says why: {profiled.notes}",
        )

    def serial_timing(self) -> None:
        profiled = self.profile("--timeline-only", self.programs / "gpu_hazards", "waits_behind_crowd")
        expect_equal(profiled.out, "wait: cudaSuccess\n", "output")
        expect_equal(profiled.kernel("idle")["launches"], 2, "launches")
        expect(profiled.kernel("idle")["time_ns"] and "no record" not in profiled.notes, profiled.notes)

    def variables(self) -> None:
        profiled = self.profile_unchanged("gpu_variables")
        expect_equal(profiled.out, "7 7\n", "output")
        expect(
            profiled.kernel("add_through")["counts"],
            f"it was not counted: {profiled.notes}",
        )

    def kernel_filter(self) -> None:
        profiled = self.profile("--kernel", "^(col|x)+latz$", self.programs / "gpu_hazards", "repeats")
        expect_equal(
            [kernel["name"] for kernel in profiled.report["kernels"]],
            ["collatz"],
            "kernels",
        )

    def timeline(self) -> None:
        profiled = self.profile_unchanged("gpu_timeline")
        expect_equal(
            [kernel["name"] for kernel in profiled.report["kernels"]], ["add<1>", "add<2>", "add<4>"], "kernels"
        )
        timeline = profiled.report["timeline"]
        copies = {(copy["direction"], copy["memory"]): copy["bytes"] for copy in timeline["copies"]}
        expect(copies.pop(("device to host", "migrated"), 0) > 0, f"nothing migrated back: {copies}")
        ways = ("host to device", "pageable"), ("device to host", "pinned"), ("host to device", "migrated")
        expect_equal(copies, dict.fromkeys(ways, 4 << 20), "copies")
        expect_equal({each["name"]: each["launches"] for each in timeline["ranges"]}, {"all": 3, "step": 1}, "ranges")
        calls = {call["name"]: call["count"] for call in timeline["calls"]}
        expect_equal((calls["cudaMemcpy"], calls["cuLaunchKernel"], calls["cudaFree"]), (1, 3, 2), "calls")

    def options(self) -> None:
        def counted(*options: str) -> list[int]:
            profiled = self.profile(*options, self.programs / "gpu_timeline")
            return [kernel["counted_launches"] for kernel in profiled.report["kernels"]]

        expect_equal(counted("--timeline-only"), [0, 0, 0], "--timeline-only")
        expect_equal(counted("--range", "step"), [0, 1, 0], "--range")
        expect_equal(counted("--start-paused"), [1], "--start-paused")

    def sampled(self, sampling: str) -> None:
        for program in ("gpu_hard",), ("gpu_hard", "managed"):
            alone = run(self.programs / program[0], *program[1:])
            profiled = self.profile("--sample", sampling, self.programs / program[0], *program[1:])
            expect_equal(profiled.out, alone.out, "output")
            expect(all(kernel["estimated"] for kernel in profiled.report["kernels"]), profiled.notes)
        exact, sampled = (self.profile("--sample", s, self.programs / "gpu_patterns") for s in ("grid", sampling))
        for name in "global_unit", "transpose_tile", "matmul_tiled":  # all of their warps do the same
            expect_equal(sampled.kernel(name)["counts"], exact.kernel(name)["counts"], name)

    def footprints(self) -> None:
        gpu, cpu = (self.profile(self.programs / "gpu_patterns", engine=engine) for engine in ("gpu", "cpu"))
        for ours, theirs in zip(gpu.report["kernels"], cpu.report["kernels"], strict=True):
            got, wanted = (kernel["caches"]["footprint_bytes"] for kernel in (ours, theirs))
            expect(wanted < 1 << 17 or math.isclose(got, wanted, rel_tol=0.15), f"{ours['name']}: {got} != {wanted}")

    def streams_ladder(self) -> None:
        faults = {"pageable-copy", "no-overlap"}
        for rung, wanted in ("serial", faults), ("pipelined", set()):
            expect_equal(self.profile(self.programs / "examples/streams", rung).rules & faults, wanted, rung)

    def client(self, name: str) -> Run:
        command = sys.executable, CLIENTS / f"{name}_kernels.py"
        profiled = self.profile(*command)
        expect_equal(profiled.status, 0, f"status ({profiled.err})")
        expect_equal(profiled.out, run(*command).out, "output")
        for kernel in profiled.report["kernels"]:
            expect(kernel["time_ns"] and kernel["registers"] and kernel["occupancy"], f"it lacks figures: {kernel}")
            noted = any(kernel["name"] in note["kernels"] for note in profiled.report["notes"])
            expect(kernel["counts"] or noted, f"no note says why {kernel['name']} has no counts")
        return profiled

    def cupy(self) -> None:
        profiled = self.client("cupy")
        expect_equal(profiled.line("strided", "global_load_sectors"), ("nvrtc.cu", 4), "line")
        expect_equal(profiled.kernel("square")["counts"]["flops_fp32"], 4096, "FLOPs")
        workers = self.profile(sys.executable, CLIENTS / "workers.py")
        expect_equal(workers.kernel("square")["launches"], 5, "launches of forked workers")

    def linker(self) -> None:
        expect_equal(self.client("linker").kernel("fill")["counts"]["global_store_sectors"], 32, "sectors")

    def numba(self) -> None:
        profiled = self.client("numba")
        expect_equal(profiled.line("__main__::strided", "global_load_sectors"), ("numba_kernels.py", 13), "line")
        expect_equal(profiled.kernel("__main__::histogram")["counts"]["atomics"], 4096, "atomics")

    def torch(self) -> None:
        profiled = self.client("torch")
        expect_equal(profiled.line("strided", "global_load_sectors"), ("torch_kernels.py", 11), "line")
        expect_equal(profiled.kernel("product")["counts"]["flops_tensor"], 2 * 512**3, "tensor FLOPs")
        compiled = next(kernel["name"] for kernel in profiled.report["kernels"] if "triton_" in kernel["name"])
        expect(profiled.line(compiled, "flops_fp32")[0].endswith(".py"), "torch.compile's kernel has no Python line")
        replayed = [k["counted_launches"] for k in profiled.report["kernels"] if k["grid"] == [8, 1, 1]]
        expect_equal(replayed, [3], "counted launches of the graph")
        expect("torch.profiler" in profiled.notes and "no record" not in profiled.notes, profiled.notes)

    def other_program(self, folder: Path) -> None:
        gpu, cpu = (self.profile(folder / folder.name, engine=engine, folder=folder) for engine in ("gpu", "cpu"))
        expect_equal(gpu.status, 0, f"status ({gpu.err})")
        expect("no record" not in gpu.notes, gpu.notes)
        expect_same_counts(gpu, cpu)

    def all(self, others: Path | None) -> dict[str, Callable[[], None]]:
        checks = {
            check.__name__: check
            for check in (
                self.patterns,
                self.no_ptx,
                self.serial_timing,
                self.variables,
                self.kernel_filter,
            )
        }
        checks |= {
            check.__name__: check
            for check in (self.timeline, self.options, self.linker, self.footprints, self.streams_ladder)
        }
        checks |= {f"sampled_{name}": functools.partial(self.sampled, name) for name in ("block", "warp")}
        clients = self.torch, self.cupy, self.numba
        checks |= {check.__name__: check for check in clients if importlib.util.find_spec(check.__name__)}
        checks |= {name: functools.partial(self.scenario, name) for name in SCENARIOS}
        for build in "hard", "hard_debug", "hard_relocatable", "reconvergence":
            checks[build] = functools.partial(self.hard, f"gpu_{build}")
        checks["hard_managed"] = functools.partial(self.hard, "gpu_hard", "managed")
        for folder in sorted(others.resolve().iterdir()) if others else ():
            checks[folder.name] = functools.partial(self.other_program, folder)
        return checks | {"killed": self.killed, "events": self.events}


def passes(name: str, check: Callable[[], None]) -> bool:
    try:
        check()
    except (AssertionError, KeyError, subprocess.TimeoutExpired) as failure:
        print(f"FAIL {name}: {failure!r}", flush=True)
        return False
    print(f"ok   {name}", flush=True)
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lanewise", type=Path)
    parser.add_argument("programs", type=Path, help="the folder that the target gpu_programs fills")
    parser.add_argument("--others", type=Path, help="a folder of more programs, each as NAME/NAME")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="GLOB", help="the checks to run")
    parser.add_argument("--jobs", type=int, default=4)
    arguments = parser.parse_args()
    checks = Checks(arguments.lanewise, arguments.programs).all(arguments.others)
    names = [name for name in checks if any(fnmatch.fnmatch(name, glob) for glob in arguments.only)]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(
            pool.map(
                lambda name: passes(name, checks[name]),
                (n for n in names if n not in RUN_ALONE),
            )
        )
    results += [passes(name, checks[name]) for name in names if name in RUN_ALONE]
    print(f"{sum(results)} of {len(results)} checks passed")
    sys.exit(0 if results and all(results) else 1)


if __name__ == "__main__":
    main()
