"""What a peer's function returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


@dataclass
class Job:
    """`run` is timed. `answer`, which is not, turns its result into numbers to compare."""

    run: Callable[[], Any]
    answer: Callable[[Any], ArrayLike] = np.asarray


def single(x: Array) -> Array:
    """The rows in f32, converted before the clock starts."""
    return np.ascontiguousarray(x, dtype=np.float32)
