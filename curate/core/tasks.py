"""One way to run independent tasks: on this machine's cores, or on a Dask cluster."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from curate.core.errors import CurateError
from curate.core.progress import Progress

if TYPE_CHECKING:  # a small dataset needs no pool, and starts sooner without
    from concurrent.futures import Executor, Future

_T = TypeVar("_T")
_R = TypeVar("_R")
_JOIN_SECONDS = 30


class Pool(NamedTuple):
    executor: "Executor"
    workers: int


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def open_pool(
    cluster: str | None = None, *, workers: int | None = None, forked: bool = False
) -> Iterator[Pool]:
    """The Dask scheduler at `cluster`, else `workers` local threads (one a core by default).

    `forked` asks for processes, for work that holds the GIL. They are used only where a fork is safe:
    a spawned process would run the calling script again.
    """
    if cluster is not None:
        with _dask_pool(cluster) as pool:
            yield pool
        return
    workers = workers or core_count()
    executor: Executor
    if forked and workers > 1 and sys.platform == "linux" and threading.active_count() == 1:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        # Ctrl-C is the parent's to handle.
        executor = ProcessPoolExecutor(workers, get_context("fork"), _ignore_interrupt)
    else:
        from concurrent.futures import ThreadPoolExecutor

        executor = ThreadPoolExecutor(workers)
    try:
        yield Pool(executor, workers)
    finally:
        executor.shutdown(cancel_futures=True)


def _ignore_interrupt() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def _dask_pool(address: str) -> Iterator[Pool]:
    from concurrent.futures import CancelledError

    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise CurateError("--cluster needs Dask", 'in the checkout, run `pip install ".[cluster]"`') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        message = f"no Dask scheduler answers at {address}: {error}"
        raise CurateError(message, "give the address that `dask scheduler` printed") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_JOIN_SECONDS)
        except TimeoutError:
            raise CurateError(
                f"the scheduler at {address} has no workers", f"run `dask worker {address}`"
            ) from None
        try:
            # Tasks write files, so Dask must not take an earlier task's result for a later one.
            yield Pool(client.get_executor(pure=False), max(sum(client.nthreads().values()), 1))
        except KilledWorker:
            help = "give each worker 2 GB and this version of curate, then run the command again to go on"
            raise CurateError("one worker after another died on the same task", help) from None
        except (CancelledError, ConnectionError):
            help = "start it again, then run the command again to go on"
            raise CurateError(f"the scheduler at {address} has gone", help) from None


def run_tasks(pool: Pool, function: Callable[[_T], _R], items: Iterable[_T]) -> Iterator[tuple[_T, _R]]:
    """Yield `(item, function(item))` as each finishes, with few tasks waiting at any time.

    A cluster runs a lost worker's task again, so `function` must be idempotent, and picklable.
    """
    from concurrent.futures import FIRST_COMPLETED, wait

    waiting = iter(items)
    running: dict[Future[_R], _T] = {}
    while True:
        for item in islice(waiting, 2 * pool.workers - len(running)):
            running[pool.executor.submit(function, item)] = item
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future.result()


def map_chunks(
    function: Callable[[Sequence[_T]], _R], items: Sequence[_T], size: int, step: str, progress: Progress
) -> list[_R]:
    """`function` of each run of `size` items, in order, on all local cores."""
    chunks = [items[start : start + size] for start in range(0, len(items), size)]
    if len(chunks) <= 1:
        return [function(chunk) for chunk in chunks]
    results = []
    with open_pool(workers=min(core_count(), len(chunks)), forked=True) as pool:
        for result in pool.executor.map(function, chunks):
            results.append(result)
            progress(step, min(len(results) * size, len(items)), len(items))
    return results
