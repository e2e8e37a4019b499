"""LIBSVM itself, for `cargo xtask libsvm`. Its answers are in LIBSVM's own order of classes."""

import re
from ctypes import CFUNCTYPE, c_char_p
from typing import Any

import numpy as np

from job import Array, Job


def _answers(model: Any, x: Array) -> list[float]:
    """Each row's prediction, then each row's decision values."""
    from libsvm.svmutil import svm_predict

    predicted, _, values = svm_predict([], x, model, "-q")
    return [*predicted, *np.ravel(values)]


def train(x_train: Array, y_train: Array, x_test: Array, options: str, path: str) -> Job:
    """Saves a model, and gives each function's dual objective before its answers."""
    from libsvm.svmutil import svm_parameter, svm_problem, svm_save_model, svm_train

    def run() -> list[float]:
        printed: list[bytes] = []
        parameters = svm_parameter(options)
        parameters.print_func = CFUNCTYPE(None, c_char_p)(printed.append)
        model = svm_train(svm_problem(y_train, x_train), parameters)
        svm_save_model(path, model)
        duals = [-float(value) for value in re.findall(rb"obj = (\S+),", b"".join(printed))]
        return duals + _answers(model, x_test)

    return Job(run)


def load(x_test: Array, path: str) -> Job:
    from libsvm.svmutil import svm_load_model

    return Job(lambda: _answers(svm_load_model(path), x_test))
