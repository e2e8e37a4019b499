"""What an expert would run in scikit-learn. Answers are test errors and log losses."""

from collections.abc import Callable
from typing import Any

import numpy as np

from job import Array, Job, single


def _svc_search(x: Array, y: Array) -> Any:
    """A 5 x 5 grid on 5 folds; above 10,000 rows, 3 x 3 on 3."""
    from sklearn.model_selection import GridSearchCV, StratifiedKFold
    from sklearn.svm import SVC

    large = len(x) > 10_000
    cs = [1, 10, 100] if large else [0.1, 1, 10, 100, 1000]
    factors = [1 / 3, 1, 3] if large else [1 / 9, 1 / 3, 1, 3, 9]
    grid = {"C": cs, "gamma": [factor / x.shape[1] for factor in factors]}
    folds = StratifiedKFold(3 if large else 5, shuffle=True, random_state=0)
    return GridSearchCV(SVC(), grid, cv=folds, n_jobs=2).fit(x, y)


def _svc(x: Array, y: Array) -> tuple[Any, Any]:
    from sklearn.svm import SVC

    search = _svc_search(x, y)
    return search, SVC(**search.best_params_, probability=True, random_state=0).fit(x, y)


def _forest(x: Array, y: Array) -> tuple[Any, Any]:
    from sklearn.ensemble import RandomForestClassifier

    model = RandomForestClassifier(500, n_jobs=-1, random_state=0).fit(x, y)
    return model, model


def _boosting(x: Array, y: Array) -> tuple[Any, Any]:
    from sklearn.ensemble import HistGradientBoostingClassifier

    model = HistGradientBoostingClassifier(random_state=0).fit(x, y)
    return model, model


MODELS: dict[str, Callable[[Array, Array], tuple[Any, Any]]] = {
    "SVC": _svc,
    "forest": _forest,
    "boosting": _boosting,
}


def accuracy(x: Array, y: Array, train_rows: list[list[int]], model: str) -> Job:
    """The mean error and log loss over splits, each given by its training rows."""
    import warnings

    from sklearn.preprocessing import StandardScaler

    warnings.simplefilter("ignore")

    def measure(rows: list[int]) -> list[float]:
        rest = np.setdiff1d(np.arange(len(y)), rows)
        scaled = StandardScaler().fit(x[rows]).transform(x)
        for_labels, for_probabilities = MODELS[model](scaled[rows], y[rows])
        is_true = for_probabilities.classes_ == y[rest, None]
        of_truth = (for_probabilities.predict_proba(scaled[rest]) * is_true).sum(axis=1)
        error = np.mean(for_labels.predict(scaled[rest]) != y[rest])
        return [error, -np.log(np.maximum(of_truth, 1e-15)).mean()]

    return Job(lambda: np.mean([measure(rows) for rows in train_rows], axis=0))


def svc_grid(x_train: Array, y_train: Array, x_test: Array, y_test: Array) -> Job:
    return Job(lambda: _svc_search(x_train, y_train), lambda fit: [1 - fit.score(x_test, y_test)])


def one_intelex_svc(x_train: Array, y_train: Array, x_test: Array, y_test: Array) -> Job:
    from sklearnex.svm import SVC

    rows = single(x_train)
    return Job(
        lambda: SVC(C=10).fit(rows, y_train), lambda fit: [1 - fit.score(single(x_test), y_test)]
    )


def cleanlab_audit(x: Array, y: Array) -> Job:
    """Each label's quality, from the held-out probabilities of gradient boosting."""
    from cleanlab.rank import get_label_quality_scores
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    def run() -> Any:
        model = HistGradientBoostingClassifier(random_state=0)
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        held_out = cross_val_predict(model, x, y, cv=folds, method="predict_proba")
        return get_label_quality_scores(y, held_out)

    return Job(run)
