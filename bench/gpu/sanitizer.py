#!/usr/bin/env python3
"""Sets compute-sanitizer beside `lanewise check` on the planted bugs and near misses of tests/check.

compute-sanitizer gets all four of its tools, and is credited with a bug if any of them reports anything at all.
lanewise is credited only for the planted rule at the planted line.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PATIENCE_SECONDS = 20
CONTROL = "exit_after_waiting"
TOOLS = [["memcheck", "--leak-check", "full"], ["racecheck"], ["initcheck"], ["synccheck"]]


@dataclass
class Bug:
    rule: str
    line: int


def planted_bugs(sources: Path) -> dict[str, Bug]:
    return {
        name: Bug(rule, number)
        for path in sources.glob("*.cuh")
        for number, line in enumerate(path.read_text().splitlines(), 1)
        for name, rule in re.findall(r"BUG (\w+) ([\w-]+)", line)
    }


def ours(options: argparse.Namespace, name: str, bug: Bug | None) -> bool:
    with tempfile.NamedTemporaryFile() as output:
        command = [options.lanewise, "check", "--format", "json", "-o", output.name, options.program, name]
        subprocess.run(command, capture_output=True, check=False)
        findings = json.loads(Path(output.name).read_text())["findings"]
    return any(not bug or (finding["rule"], finding["line"]) == (bug.rule, bug.line) for finding in findings)


@dataclass
class Said:
    errors: int  # other than leaks
    leaks: int
    text: str


def run_tool(program: str, name: str, tool: list[str]) -> Said:
    """The case waits for the GPU before it frees memory, or else compute-sanitizer loses some of its reports."""
    command = ["timeout", "-s", "KILL", str(PATIENCE_SECONDS), "compute-sanitizer", "--tool", *tool, program, name]
    text = subprocess.run([*command, "wait"], capture_output=True, text=True, errors="replace", check=False).stdout
    total = re.search(r"(?:ERROR|RACECHECK) SUMMARY: (\d+)", text)
    if not total:
        print(f"{name}: compute-sanitizer's {tool[0]} did not finish: {text[-300:]!r}", flush=True)
    leaked = re.search(r"LEAK SUMMARY: .* in (\d+) allocation", text)
    leaks = int(leaked[1]) if leaked else 0
    return Said((int(total[1]) if total else 0) - leaks, leaks, text)


def leaks_of_every_case(program: str) -> int:
    """What it reports for a case that allocates nothing belongs to the program as a whole."""
    said = run_tool(program, CONTROL, TOOLS[0])
    if said.errors or "SUMMARY" not in said.text:
        raise SystemExit(f"compute-sanitizer does not pass the correct case {CONTROL}:\n{said.text}")
    return said.leaks


def theirs(program: str, name: str, usual_leaks: int) -> str | None:
    """The first tool that reports something, and its first words."""
    for tool in TOOLS:
        said = run_tool(program, name, tool)
        if said.errors > 0 or said.leaks > usual_leaks:
            return f"{tool[0]}: {re.findall(r'(?m)^=+ (.+)', said.text)[1][:100]}"
    return None


def expect_success(program: str, name: str) -> None:
    done = subprocess.run([program, name], capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False)
    if done.returncode:
        print(f"{name}: it is meant to be correct, but fails on this GPU: {done.stderr.strip()}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--lanewise", default=str(ROOT / "build/bin/lanewise"))
    parser.add_argument("--program", default=str(ROOT / "build/programs/check_cases"))
    parser.add_argument("--sources", type=Path, default=ROOT / "tests/check/programs")
    parser.add_argument("--jobs", type=int, default=8)
    options = parser.parse_args()
    bugs = planted_bugs(options.sources)
    names = subprocess.run([options.program], capture_output=True, text=True, check=True).stdout.split()
    usual_leaks = leaks_of_every_case(options.program)

    def compare(name: str) -> tuple[str, bool, bool]:
        bug = bugs.get(name)
        if not bug:
            expect_success(options.program, name)
        rule = bug.rule if bug else "(correct)"
        said = None if rule == "deadlock" else theirs(options.program, name, usual_leaks)  # those would hang the GPU
        found = ours(options, name, bug)
        print(f"{name}: {rule}; lanewise {'yes' if found else 'no'}; compute-sanitizer {said or 'no'}", flush=True)
        return rule, found, bool(said)

    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(compare, names))
    print("\n| Rule | Programs | lanewise | compute-sanitizer |\n|---|--:|--:|--:|")
    for rule, count in sorted(Counter(rule for rule, _, _ in results).items()):
        own = [result for result in results if result[0] == rule]
        other = "not run" if rule == "deadlock" else sum(result[2] for result in own)
        print(f"| {rule} | {count} | {sum(result[1] for result in own)} | {other} |")


if __name__ == "__main__":
    main()
