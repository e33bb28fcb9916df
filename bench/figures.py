"""Repeated measurements, and the tables that show them."""
import statistics
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

Subject = TypeVar("Subject")
Result = TypeVar("Result")


def alternate(repeats: int, subjects: Mapping[str, Subject],
              measure: Callable[[Subject], Result]) -> dict[str, list[Result]]:
    """Measure each subject once in every round. Each round starts with another, so none is favoured."""
    names = list(subjects)
    results: dict[str, list[Result]] = {name: [] for name in names}
    for turn in range(repeats):
        for name in names[turn % len(names):] + names[:turn % len(names)]:
            results[name].append(measure(subjects[name]))
    return results


class Figure:
    """One value from each round. Arithmetic pairs the values of the same round."""

    def __init__(self, values: Iterable[float]) -> None:
        self.values = list(values)
        self.median = statistics.median(self.values)
        self.spread = (max(self.values) - min(self.values)) / 2

    def __sub__(self, other: "Figure") -> "Figure":
        return Figure(a - b for a, b in zip(self.values, other.values))

    def __truediv__(self, other: "Figure") -> "Figure":
        return Figure(a / b for a, b in zip(self.values, other.values))

    def __mul__(self, factor: float) -> "Figure":
        return Figure(value * factor for value in self.values)

    def __format__(self, spec: str) -> str:
        return f"{self.median:{spec}} ± {self.spread:{spec}}"

    def percent_above(self, other: "Figure") -> "Figure":
        return (self - other) / other * 100

    def at_most(self, limit: float) -> str:
        """The verdict on a target. It is left open if the runs fall on both sides."""
        if max(self.values) <= limit:
            return "met"
        return "missed" if min(self.values) > limit else "within the spread"

    def at_least(self, limit: float) -> str:
        return (self * -1).at_most(-limit)


def figures(repeats: int, subjects: Mapping[str, Subject], measure: Callable[[Subject], float]) -> dict[str, Figure]:
    return {name: Figure(values) for name, values in alternate(repeats, subjects, measure).items()}


def print_table(head: list[str], rows: Iterable[list[str]]) -> None:
    print(f"| {' | '.join(head)} |\n|{'---|' * len(head)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()
