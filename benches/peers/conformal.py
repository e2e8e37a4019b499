"""Prediction sets from probabilities that are already computed."""

from typing import Any

import numpy as np

from job import Array, Job


def mapie_sets(
    held_out: Array, labels: Array, new: Array, new_labels: Array, coverage: float
) -> Job:
    from mapie.classification import SplitConformalClassifier
    from sklearn.dummy import DummyClassifier

    # A model whose features are its probabilities, so that only MAPIE's own work is timed.
    model = DummyClassifier().fit(held_out, labels)
    model.predict_proba = lambda x: x
    model.predict = lambda x: x.argmax(axis=1)

    def run() -> Any:
        wrapper = SplitConformalClassifier(model, confidence_level=coverage, prefit=True)
        return wrapper.conformalize(held_out, labels).predict_set(new)

    def answer(result: Any) -> list[float]:
        predicted, sets = result[0], result[1][:, :, 0].copy()
        rows = np.arange(len(sets))
        sets[rows, predicted] = True
        return [sets[rows, new_labels].mean(), sets.sum(axis=1).mean()]

    return Job(run, answer)
