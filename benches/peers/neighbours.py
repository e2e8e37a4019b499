"""Exact neighbour search. Each function imports its own library, so that threads never mix."""

from typing import Any

import numpy as np

from job import Array, Job, single


def _estimator(model: Any, rows: Array, queries: Array) -> Job:
    return Job(lambda: model.fit(rows).kneighbors(queries)[0])


def sklearn(x_train: Array, x_test: Array, k: int, p: float, **_: object) -> Job:
    from sklearn.neighbors import NearestNeighbors

    return _estimator(NearestNeighbors(n_neighbors=k, p=p, n_jobs=-1), x_train, x_test)


def intelex(
    x_train: Array, x_test: Array, k: int, p: float, algorithm: str = "auto", **_: object
) -> Job:
    from sklearnex.neighbors import NearestNeighbors

    model = NearestNeighbors(n_neighbors=k, p=p, algorithm=algorithm, n_jobs=-1)
    return _estimator(model, single(x_train), single(x_test))


def intelex_brute(x_train: Array, x_test: Array, k: int, p: float, **_: object) -> Job:
    return intelex(x_train, x_test, k, p, "brute")


def scipy_tree(x_train: Array, x_test: Array, k: int, p: float, **_: object) -> Job:
    from scipy.spatial import KDTree

    return Job(lambda: KDTree(x_train).query(x_test, k, p=p, workers=-1)[0])


def faiss_flat(x_train: Array, x_test: Array, k: int, p: float, **_: object) -> Job:
    import faiss

    rows, queries = single(x_train), single(x_test)
    metric = {1.0: faiss.METRIC_L1, 2.0: faiss.METRIC_L2}.get(p, faiss.METRIC_Lp)

    def run() -> Any:
        index = faiss.IndexFlat(rows.shape[1], metric)
        index.metric_arg = p
        index.add(rows)
        return index.search(queries, k)[0]

    return Job(run, lambda powers: np.maximum(powers, 0) ** (1 / p))


def faiss_singly(x_train: Array, x_test: Array, k: int, **_: object) -> Job:
    import faiss

    rows, queries = single(x_train), list(single(x_test)[:, None, :])

    def run() -> list[Array]:
        index = faiss.IndexFlatL2(rows.shape[1])
        index.add(rows)
        return [index.search(query, k)[0] for query in queries]

    return Job(run, np.sqrt)


def faiss_binary(x_train: Array, x_test: Array, k: int) -> Job:
    import faiss

    def run() -> Any:
        index = faiss.IndexBinaryFlat(8 * x_train.shape[1])
        index.add(x_train)
        return index.search(x_test, k)[0]

    return Job(run)


def sklearn_matrix(x_train: Array, x_test: Array, step: int, **_: object) -> Job:
    from sklearn.metrics import pairwise_distances

    return Job(lambda: pairwise_distances(x_test, x_train), lambda matrix: matrix.ravel()[::step])


def scipy_matrix(x_train: Array, x_test: Array, step: int, **_: object) -> Job:
    from scipy.spatial.distance import cdist

    return Job(lambda: cdist(x_test, x_train), lambda matrix: matrix.ravel()[::step])
