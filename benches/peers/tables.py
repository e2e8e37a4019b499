"""Reading a CSV file into typed columns. The answer is each numeric column's sum."""

from job import Job


def _pandas(path: str, engine: str) -> Job:
    import pandas as pd

    return Job(lambda: pd.read_csv(path, engine=engine), lambda table: table.sum(numeric_only=True))


def pandas_c(path: str) -> Job:
    return _pandas(path, "c")


def pandas_pyarrow(path: str) -> Job:
    return _pandas(path, "pyarrow")
