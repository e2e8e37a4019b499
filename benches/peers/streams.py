"""Learning from a stream: River row by row, and scikit-learn's semi-supervised batch methods."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from job import Array, Job


def _river(make: Callable[[], Any], x: Array, y: Array, n_fitted: int) -> Job:
    """Learns the first rows, then answers and learns each of the others."""
    rows = [
        (dict(enumerate(row)), label) for row, label in zip(x.tolist(), y.tolist(), strict=True)
    ]

    def run() -> list[int]:
        model, answers = make(), []
        for at, (row, label) in enumerate(rows):
            if at >= n_fitted:
                answers.append(model.predict_one(row))
            model.learn_one(row, label)
        return answers

    return Job(run)


def river_knn(x: Array, y: Array, n_fitted: int, window: int) -> Job:
    """The exact engine; at this size it is faster than the default approximate one."""
    from river.neighbors import KNNClassifier, LazySearch

    return _river(lambda: KNNClassifier(5, LazySearch(window)), x, y, n_fitted)


def river_bayes(x: Array, y: Array, n_fitted: int, **_: object) -> Job:
    from river.naive_bayes import GaussianNB

    return _river(GaussianNB, x, y, n_fitted)


def _semi_supervised(
    model: Any, on_stream: Callable[[Array], Array], n_trials: int, arrays: dict[str, Array]
) -> Job:
    """For each trial in turn, the answers on the stream and then on the test split."""

    def run() -> Array:
        answers = []
        for i in range(n_trials):
            stream, unlabelled = arrays[f"stream{i}"], np.full(len(arrays[f"stream{i}"]), -1)
            x = np.vstack([arrays[f"labelled{i}"], stream])
            with warnings.catch_warnings(action="ignore"):
                model.fit(x, np.concatenate([arrays[f"y{i}"], unlabelled]))
                answers += [on_stream(stream), model.predict(arrays[f"test{i}"])]
        return np.concatenate(answers)

    return Job(run)


def self_training(n_trials: int, **arrays: Array) -> Job:
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.semi_supervised import SelfTrainingClassifier

    model = SelfTrainingClassifier(KNeighborsClassifier(5, weights="distance", algorithm="brute"))
    return _semi_supervised(model, model.predict, n_trials, arrays)


def label_spreading(n_trials: int, **arrays: Array) -> Job:
    from sklearn.semi_supervised import LabelSpreading

    model = LabelSpreading(kernel="knn", n_neighbors=7)
    return _semi_supervised(model, lambda x: model.transduction_[-len(x) :], n_trials, arrays)
