"""Kernel machines. Each function imports its own library, so that their threads never mix."""

from typing import Any

import numpy as np

from job import Array, Job, single

# Megabytes of kernel rows: etalon's default budget.
CACHE = 1024


def _library(intelex: bool, *arrays: Array) -> tuple[Any, list[Array]]:
    if intelex:
        from sklearnex import svm as fast

        return fast, [single(array) for array in arrays]
    from sklearn import svm

    return svm, list(arrays)


def _svm(
    intelex: bool,
    x_train: Array,
    y_train: Array,
    x_test: Array,
    c: float,
    timed: str,
    epsilon: float | None = None,
    **_: object,
) -> Job:
    svm, (rows, queries) = _library(intelex, x_train, x_test)
    shared = {"C": c, "gamma": "scale", "cache_size": CACHE}
    model = svm.SVC(**shared) if epsilon is None else svm.SVR(epsilon=epsilon, **shared)
    if timed == "fit":
        return Job(lambda: model.fit(rows, y_train), lambda fitted: fitted.predict(queries))
    model.fit(rows, y_train)
    return Job(lambda: model.predict(queries))


def sklearn(**inputs: Any) -> Job:
    return _svm(False, **inputs)


def intelex(**inputs: Any) -> Job:
    return _svm(True, **inputs)


def _grid(
    intelex: bool,
    x_train: Array,
    y_train: Array,
    folds: Array,
    cs: list[float],
    gammas: list[float],
    **_: object,
) -> Job:
    from joblib import parallel_config
    from sklearn.model_selection import GridSearchCV, PredefinedSplit

    svm, (rows,) = _library(intelex, x_train)
    grid = [{"gamma": [gamma], "C": cs} for gamma in gammas]
    # LIBSVM releases the interpreter's lock, and intelex has threads of its own.
    search = GridSearchCV(svm.SVC(), grid, cv=PredefinedSplit(folds), n_jobs=1 if intelex else -1)

    def run() -> Any:
        with parallel_config("threading"):
            return search.fit(rows, y_train)

    return Job(run, lambda done: 1 - done.cv_results_["mean_test_score"])


def sklearn_grid(**inputs: Any) -> Job:
    return _grid(False, **inputs)


def intelex_grid(**inputs: Any) -> Job:
    return _grid(True, **inputs)


def sklearn_ridge(
    x_train: Array, y_train: Array, x_test: Array, ridge: float, gamma: float, **_: object
) -> Job:
    from sklearn.kernel_ridge import KernelRidge

    targets = (2 * np.eye(y_train.max() + 1)[y_train] - 1).astype(x_train.dtype)
    model = KernelRidge(alpha=ridge, kernel="rbf", gamma=gamma)
    return Job(lambda: model.fit(x_train, targets), lambda fitted: fitted.predict(x_test))


def sklearn_ridge_f32(x_train: Array, x_test: Array, **inputs: Any) -> Job:
    return sklearn_ridge(x_train=single(x_train), x_test=single(x_test), **inputs)
