#!/usr/bin/env python3
"""Checks our forest against scikit-learn's ExtraTreesRegressor, on the same inputs, answers and folds.

Both are random, so ours passes if it is about as accurate, and about as near to scikit-learn's forests as they are to
each other.
"""

import argparse
import subprocess
import sys
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesRegressor

SEEDS = 5
TOLERANCE = 1.15
FOLD, HELD_OUT, ANSWER, OURS, INPUTS = range(5)

Table: TypeAlias = NDArray[np.float64]


def held_out_predictions(table: Table, trees: int, least_leaf: int, seed: int) -> Table:
    parts = []
    for fold in np.unique(table[:, FOLD]):
        seen, unseen = (table[(table[:, FOLD] == fold) & (table[:, HELD_OUT] == out)] for out in (0, 1))
        forest = ExtraTreesRegressor(trees, min_samples_leaf=least_leaf, random_state=seed)
        parts.append(forest.fit(seen[:, INPUTS:], seen[:, ANSWER]).predict(unseen[:, INPUTS:]))
    return np.concatenate(parts)


def gap(a: Table, b: Table) -> float:
    """The mean distance of two sets of binary logarithms, in percent."""
    return float(100 * (2 ** np.mean(np.abs(a - b)) - 1))


def compare(subject: str, options: argparse.Namespace) -> bool:
    command = [options.examples, options.gpu, subject, options.profile, options.readings]
    plan, *rows = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    trees, least_leaf = map(int, plan.split(","))
    table = np.loadtxt(rows, delimiter=",")
    held_out = table[table[:, HELD_OUT] == 1]
    answers, ours = held_out[:, ANSWER], held_out[:, OURS]
    theirs = [held_out_predictions(table, trees, least_leaf, seed) for seed in range(SEEDS)]
    errors = [gap(each, answers) for each in theirs]
    from_ours = float(np.mean([gap(ours, each) for each in theirs]))
    among_them = float(np.mean([gap(a, b) for i, a in enumerate(theirs) for b in theirs[:i]]))
    print(
        f"| {subject} | {gap(0 * answers, answers):.1f}% | {gap(ours, answers):.1f}% "
        f"| {min(errors):.1f}% to {max(errors):.1f}% | {from_ours:.2f}% | {among_them:.2f}% |"
    )
    return gap(ours, answers) < TOLERANCE * max(errors) and from_ours < TOLERANCE * among_them


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("examples", "gpu", "profile", "readings"):
        parser.add_argument(name)
    options = parser.parse_args()
    print("| Subject | Error with no forest | Ours | scikit-learn's | Ours from theirs | Theirs from each other |")
    print("|---|--:|--:|--:|--:|--:|")
    passed = [compare(subject, options) for subject in ("time", "power")]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
