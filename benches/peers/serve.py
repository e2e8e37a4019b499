"""Prepares a peer's job, then answers one request per line. The other end is src/peer.rs."""

import importlib
import json
import os
import sys
import time
from pathlib import Path

import numpy as np

from job import Job


def prepare(text: str) -> Job:
    call = json.loads(text)
    arrays = {
        name: np.fromfile(array["path"], array["dtype"]).reshape(array["shape"])
        for name, array in call["arrays"].items()
    }
    module, function = call["peer"].split(".")
    job: Job = getattr(importlib.import_module(module), function)(**arrays, **call["values"])
    return job


def main() -> None:
    # Whatever a library prints must not reach the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    job = prepare(Path(sys.argv[1]).read_text())
    result = None
    for request in sys.stdin:
        reply: object = True
        if request.strip() == "run":
            result = None
            start = time.perf_counter()
            result = job.run()
            reply = time.perf_counter() - start
        elif request.strip() == "answer":
            reply = np.asarray(job.answer(result), dtype=np.float64).ravel().tolist()
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
