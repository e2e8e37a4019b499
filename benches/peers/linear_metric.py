"""Rivals of algorithm H and of its feature reduction."""

from typing import Any

import numpy as np

from job import Array, Job


def milp(parts: Array, seconds: float) -> Job:
    """The fewest columns whose sum is positive in every row: their number, and a lower bound."""
    from scipy import optimize

    distinct = np.unique(parts, axis=0)
    ones = np.ones(parts.shape[1])

    def run() -> Any:
        return optimize.milp(
            ones,
            constraints=optimize.LinearConstraint(distinct, lb=1),
            integrality=ones,
            bounds=optimize.Bounds(0, 1),
            options={"time_limit": seconds},
        )

    def answer(result: Any) -> list[float]:
        # The solver's tolerances can admit a subset that exact arithmetic does not.
        if result.x is None or (distinct @ np.round(result.x)).min() <= 0:
            return [len(ones), 1]
        return [np.round(result.x).sum(), np.ceil(result.mip_dual_bound - 1e-6)]

    return Job(run, answer)


def _fit_predict(model: Any, packed: Array, classes: Array) -> Job:
    x = np.unpackbits(packed, axis=1, bitorder="little").astype(np.float64)
    return Job(lambda: model.fit(x, classes).predict(x), lambda found: np.mean(found != classes))


def bernoulli(packed: Array, classes: Array) -> Job:
    from sklearn.naive_bayes import BernoulliNB

    return _fit_predict(BernoulliNB(binarize=None), packed, classes)


def centroid(packed: Array, classes: Array) -> Job:
    from sklearn.neighbors import NearestCentroid

    return _fit_predict(NearestCentroid(), packed, classes)
