"""Find the rows whose values are a sum, mean, spread, count or extreme of the rows above them.

A match can be luck, so each is weighed as evidence: roughly, the base-10 logarithm of how much
likelier it is in a summary than in an observation. A mean of 12.3667 weighs much, one of 3 little.
"""

import numpy as np

SURE = 5.0  # odds of 100,000 to 1
HINT = 2.0  # for each other way in which a row stands out
MISMATCH = -1.5  # for a cell that is not the statistic that the rest of its row is
FOOT = 12  # the most rows in a block of summaries
GROUP = 1000  # the most rows above a subtotal


@np.errstate(all="ignore")
def summary_rows(values: np.ndarray, hints: np.ndarray) -> list[int]:
    """The positions of subtotals, or else of a block of summaries at the foot."""
    if len(values) < 4 or not values.size:
        return []
    sample = np.sort(values[:GROUP], axis=0)

    def evidence(start: int, ends: np.ndarray, rows: np.ndarray) -> np.ndarray:
        weights = _weigh(
            values[start : ends.max(initial=start) + 1], ends - start, values[rows], sample
        )
        return weights + HINT * hints[rows] * (weights > 0)

    def next_subtotal(start: int) -> tuple[float, int, int]:
        rows = np.arange(start + 1, min(start + GROUP + 1, len(values)))
        weights = evidence(start, rows - 1, rows)[:3].max(axis=0)
        at = int(np.argmax(weights >= min(weights.max(), SURE)))
        return weights[at] - np.log10(at + 1) - 1, start, start + at + 1  # less the luck of tries

    found: list[int] = []
    starts, groups, total = range(1), 0, 0.0
    while starts.stop < len(values):
        weight, start, row = max(map(next_subtotal, starts))
        if weight < -1 or total + weight < 0:
            break
        found += [*range(starts.start, start), row]
        # The next group starts under this row, or under any further statistics of this group.
        block = np.arange(row + 1, min(row + FOOT, len(values)))
        follows = evidence(start, np.full_like(block, row - 1), block).max(axis=0) >= HINT
        starts = range(row + 1, row + 2 + np.logical_and.accumulate(follows).sum())
        groups, total = groups + 1, total + weight
    if groups > 1 and total >= SURE and starts.stop > len(values) - FOOT:
        return [*found, *starts[:-1]]

    last = np.arange(max(len(values) - FOOT - 1, 2), len(values))
    ends, below = np.meshgrid(last, last, indexing="ij")
    weights = evidence(0, ends.ravel(), below.ravel()).reshape(-1, *below.shape) * (below > ends)
    is_best = weights.argmax(axis=2, keepdims=True) == np.arange(len(last))  # one row a statistic
    weights = (weights * is_best).max(axis=0)
    # A block may hold rows that match nothing here, such as medians, if they stand out.
    weights = np.where(weights > 1, weights, -HINT * (hints[below] == 0))
    totals = (weights * (below > ends)).sum(axis=1)
    return last[totals.argmax() + 1 :].tolist() if totals.max() >= SURE else []


def _weigh(above: np.ndarray, ends: np.ndarray, rows: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """The evidence that each row summarises `above`, down to its one of `ends`, by statistic.

    The first three statistics are the total, the mean, and totals in some columns with means in
    others.
    """
    n = np.cumsum(~np.isnan(above), axis=0)[ends]
    total = np.nancumsum(above, axis=0)[ends]
    squares = np.nancumsum(above**2, axis=0)[ends] - total**2 / n
    variance = squares / (n - 1)
    least, most = np.fmin.accumulate(above)[ends], np.fmax.accumulate(above)[ends]
    rounded = [total / n, variance, *np.sqrt([variance, squares / n, variance / n])]

    step = _last_digit(rows)
    is_total, *is_exact = np.abs(rows - [total, least, most, n]) <= 1e-12 * np.abs(rows)
    is_mean, *is_near = np.abs(rows - rounded) <= np.minimum(step / 2, np.abs(rows) / 20) * 1.001
    matches = np.array([is_total, is_mean, is_total | is_mean, *is_exact, *is_near])

    chance, usual_step = _chance(rows, step, sample)
    weights = np.where(matches & (rows != 0), -np.log10(chance), 0)
    # Where columns are correlated, an observation that is average or extreme in one is so in all.
    is_ordinary = (step >= usual_step) & (least <= rows) & (rows <= most)
    ordinary = (weights * is_ordinary).sum(axis=2)
    excess = np.maximum(ordinary - (SURE - HINT), 0)
    weights = (weights + MISMATCH * ~(matches | np.isnan(rows))).sum(axis=2) - 0.9 * excess
    is_repeat = ((rows == above[ends]) | np.isnan(rows)).all(axis=1)
    return np.where(is_repeat, 0, weights)


def _chance(
    rows: np.ndarray, step: np.ndarray, sample: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Roughly how often an observation has just this value, and each column's usual last digit."""
    n, columns = (~np.isnan(sample)).sum(axis=0), np.arange(sample.shape[1])
    low, middle, high = (sample[(n - 1) * quarter // 4, columns] for quarter in (1, 2, 3))
    usual_step = np.sort(_last_digit(sample), axis=0)[n // 2, columns]
    spread = np.maximum(high - low, usual_step)
    density = 0.5 / spread / (1 + ((rows - middle) / spread) ** 2) ** 1.5
    copies = [
        np.searchsorted(column, cells, "right") - np.searchsorted(column, cells) - 1
        for column, cells in zip(sample.T, rows.T, strict=True)
    ]
    return np.maximum(np.minimum(step, usual_step) * density, np.transpose(copies) / n), usual_step


def _last_digit(values: np.ndarray) -> np.ndarray:
    """The worth of each number's last digit: 0.01 for 3.25, and 1 for NaN."""
    goes_on = [np.abs(np.round(values, digits) - values) > 0 for digits in range(9)]
    return 10.0 ** -np.sum(goes_on, axis=0)
