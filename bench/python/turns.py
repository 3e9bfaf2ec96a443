"""Times rows in turns, so that a busy moment of the machine costs them all alike."""

import statistics
from collections.abc import Callable, Mapping

Row = Callable[[], float]
"""Runs one round, checks its result, and returns its time."""


def medians(rows: Mapping[str, Row], rounds: int, warm_up: int = 1) -> dict[str, float]:
    """Returns each row's median time. Each round starts with another row."""
    names = list(rows)
    times: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(warm_up + rounds):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            times[name].append(rows[name]())
    return {name: statistics.median(times[name][warm_up:]) for name in names}


def require(holds: bool, problem: str) -> None:
    """Ends the benchmark if a row's result is wrong."""
    if not holds:
        raise SystemExit(problem)


def print_table(title: str, columns: Mapping[str, Mapping[str, float]]) -> None:
    """Prints a Markdown table. The columns all have the same rows."""
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(f'{column[row]:.2f}' for column in columns.values())} |")


def print_ratio(times: Mapping[str, float], ours: str, theirs: str) -> None:
    """Prints one row's time over another's."""
    print(f"{ours} / {theirs}: {times[ours] / times[theirs]:.2f}", flush=True)
