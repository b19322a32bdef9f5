"""Results as a Markdown table."""

from math import sqrt
from statistics import mean, median, stdev

_ENOUGH_FOR_A_MEAN = 10

Runs = dict[str, list[dict[str, float]]]
"""For each contender, the figures of each run."""


def table(title: str, runs: Runs) -> str:
    """Median (least to most) of each figure, then of the first contender's ratio to each other."""
    first, *others = runs
    header = [title, *runs, *(f"{first} / {other}" for other in others)]
    rows = [header, ["---"] * len(header)]
    for figure in dict.fromkeys(name for each in runs.values() for run in each for name in run):
        values = {name: [r[figure] for r in each if figure in r] for name, each in runs.items()}
        # Ratios pair the runs of one round, which met the machine in the same state.
        pairs = (zip(values[first], values[other], strict=False) for other in others)
        ratios = [[ours / theirs for ours, theirs in each if theirs > 0] for each in pairs]
        rows.append([figure, *map(_spread, [*values.values(), *ratios])])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _spread(values: list[float]) -> str:
    if len(values) < 2:
        return "".join(map(_number, values))
    detail = f"{_number(min(values))} to {_number(max(values))}"
    if len(values) >= _ENOUGH_FOR_A_MEAN:
        two_errors = 2 * stdev(values) / sqrt(len(values))
        detail += f"; mean {_number(mean(values))} ± {two_errors:.2g}"
    return f"{_number(median(values))} ({detail})"


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
