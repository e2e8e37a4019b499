"""The machine's f32 matrix product, which bounds any search that multiplies every pair."""

import numpy as np

from job import Job


def gemm(side: int) -> Job:
    a, b, out = np.random.default_rng(0).random((3, side, side), dtype=np.float32)
    return Job(lambda: np.matmul(a, b, out=out))
