"""Times rows in turns, so that a busy moment of the machine costs them all alike."""

import statistics
from collections.abc import Callable, Mapping

Row = Callable[[], Mapping[str, float]]
"""Runs one round, checks its results, and returns a time for each column."""
Table = dict[str, dict[str, float]]


def medians(rows: Mapping[str, Row], rounds: int, warm_up: int = 1) -> Table:
    """Returns each row's median times. Each round starts with another row."""
    names = list(rows)
    times: dict[str, list[Mapping[str, float]]] = {name: [] for name in names}
    for turn in range(warm_up + rounds):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            times[name].append(rows[name]())
    return {
        name: {column: statistics.median(it[column] for it in row[warm_up:]) for column in row[0]}
        for name, row in times.items()
    }


def require(holds: bool, problem: str) -> None:
    """Ends the benchmark if a row's result is wrong."""
    if not holds:
        raise SystemExit(problem)


def print_table(title: str, table: Table) -> None:
    """Prints `table` in Markdown."""
    columns = next(iter(table.values()))
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, row in table.items():
        print(f"| {name} | {' | '.join(f'{time:.2f}' for time in row.values())} |")


def print_ratio(table: Table, column: str, first: str, second: str) -> None:
    """Prints one row's time over another's."""
    print(f"{column}: {first} / {second} = {table[first][column] / table[second][column]:.2f}")
