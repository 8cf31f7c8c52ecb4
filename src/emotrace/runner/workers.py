"""Work on many recordings, on all cores once that pays."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_WORTH_STARTING = 6.0
"""Seconds of remaining work at which new processes win back the time that they take to start."""


def each(
    work: Callable[[Job], Result], jobs: Sequence[Job], processes: int | None = None
) -> Iterator[Result]:
    """Yield `work(job)` for each job, in order.

    Without a number of `processes`, jobs run here until their pace shows that more would help.
    """
    done, began = 0, 0.0
    while done < len(jobs) and (processes or 1) == 1:
        yield work(jobs[done])
        done += 1
        if done == 1:  # the first job pays for imports and compilation
            began = time.perf_counter()
            continue
        spent, left = time.perf_counter() - began, len(jobs) - done
        if not processes and left > 1 and spent > 0.5 and spent * left / done > _WORTH_STARTING:
            break
    if done < len(jobs):
        from joblib import Parallel, delayed

        pool = Parallel(processes or -1, return_as="generator", max_nbytes=None)
        yield from pool(delayed(work)(job) for job in jobs[done:])
