"""Gaussian kernel density estimates. Each function imports its own library."""

import numpy as np

from job import Array, Job, single


def numpy_blocks(x_train: Array, x_test: Array, bandwidth: float, **_: object) -> Job:
    """Log-sum-exp over f32 products, in blocks that stay in cache."""
    rows, queries = single(x_train), single(x_test)
    n_rows, width = rows.shape
    log_volume = np.log(n_rows) + width / 2 * np.log(2 * np.pi * bandwidth**2)
    block = 64

    def run() -> Array:
        scaled = rows / np.float32(bandwidth)
        right = single(np.vstack([scaled.T, -(scaled**2).sum(1) / 2]))
        points = queries / np.float32(bandwidth)
        left = single(np.column_stack([points, np.ones(len(points))]))
        logs: Array = -(points**2).sum(1) / 2 - log_volume
        buffer = np.empty((block, n_rows), np.float32)
        for first in range(0, len(left), block):
            part = left[first : first + block]
            terms = np.matmul(part, right, out=buffer[: len(part)])
            largest = terms.max(1, keepdims=True)
            terms -= largest
            logs[first : first + block] += np.log(np.exp(terms, out=terms).sum(1)) + largest[:, 0]
        return logs

    return Job(run)


def sklearn(x_train: Array, x_test: Array, bandwidth: float, **_: object) -> Job:
    from sklearn.neighbors import KernelDensity

    return Job(lambda: KernelDensity(bandwidth=bandwidth).fit(x_train).score_samples(x_test))


def scipy(x_train: Array, x_test: Array, **_: object) -> Job:
    from scipy.stats import gaussian_kde

    return Job(lambda: gaussian_kde(x_train.T).logpdf(x_test.T))


def kdepy(values: Array, points: Array, bandwidth: float) -> Job:
    from KDEpy import FFTKDE

    return Job(lambda: FFTKDE(bw=bandwidth).fit(values).evaluate(points))
