"""Spreads submissions over this machine's cores or a Dask cluster, a few at a time so that memory stays flat."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from ..core.errors import GradekitError
from ..sandbox.fork import NoConfinement
from .recording import Recorded
from .worker import Job, Setup, grade_student

MOST_WORKERS_ON_WINDOWS = 61
LOOK_EVERY_SECONDS = 2
LONGEST_WITHOUT_WORKERS = 20  # Seconds. Dask restarts a worker that dies.
Ticket = TypeVar("Ticket")


class ClusterLost(Exception):
    pass


class Pool(NamedTuple):
    executor: Executor
    setup: Any  # The Setup, or the cluster's handle on it.
    workers: int
    check: Callable[[], None] = lambda: None  # Raises ClusterLost if waiting is in vain.


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return min(os.cpu_count() or 1, MOST_WORKERS_ON_WINDOWS)


def follow_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def local_pool(setup: Setup) -> Iterator[Pool]:
    # A forked worker has nothing left to import, but a process with threads cannot be forked safely.
    may_fork = sys.platform == "linux" and threading.active_count() == 1
    context = multiprocessing.get_context("fork" if may_fork else "spawn")
    with ProcessPoolExecutor(cores(), context, follow_parent) as executor:
        try:
            yield Pool(executor, setup, cores())
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.kill()
            raise


@contextmanager
def cluster_pool(setup: Setup, address: str) -> Iterator[Pool]:
    try:
        from distributed import Client
    except ImportError:
        raise GradekitError("--scheduler needs Dask: install gradekit with its `cluster` extra") from None
    try:
        client = Client(address, set_as_default=False)
        client.wait_for_workers(1, timeout=60)
    except (OSError, ValueError) as error:
        raise GradekitError(f"no Dask cluster with a worker answers at {address}: {error}") from None
    empty_since: float | None = None

    def check() -> None:
        nonlocal empty_since
        try:
            has_workers = bool(client.sync(client.scheduler.ncores, callback_timeout=10))  # type: ignore[union-attr]
        except Exception:  # Dask raises many kinds, and has no scheduler at all while it tries to reconnect.
            raise ClusterLost(f"the scheduler at {address} went away") from None
        empty_since = None if has_workers else empty_since or time.monotonic()
        if empty_since and time.monotonic() > empty_since + LONGEST_WITHOUT_WORKERS:
            raise ClusterLost(f"every worker of {address} went away")

    try:
        # As a task's result the assignment goes to each worker once, and is made again if its holder dies.
        shared = client.submit(Setup, *setup, pure=False)
        yield Pool(client.get_executor(pure=False), shared, sum(client.nthreads().values()), check)
    finally:
        with suppress(Exception):
            client.close(timeout=5)


def grade_all(
    jobs: Iterable[tuple[Ticket, Job]], open_pool: Callable[[], Any]
) -> Iterator[tuple[Ticket, Recorded | str]]:
    """Yield each ticket with its record, or with the fault that kept it from one."""
    waiting = iter(jobs)
    suspects: list[tuple[Ticket, Job]] = []
    running: dict[Future[Recorded], tuple[Ticket, Job]] = {}
    pool: Pool | None = None
    with ExitStack() as stack:
        while True:
            # When a worker dies, all that were under way are tried again one at a time, to find the cause.
            alone = bool(suspects)
            room = 2 * (pool.workers if pool else cores()) - len(running)
            for job in [suspects.pop()] if alone else islice(waiting, max(room, 0)):
                pool = pool or stack.enter_context(open_pool())
                running[_submit(pool, job[1])] = job
            if not running:
                return
            assert pool
            done = wait(running, LOOK_EVERY_SECONDS, FIRST_COMPLETED).done
            if not done or any(future.cancelled() or future.exception() for future in done):
                pool.check()
            for future in done:
                error = CancelledError("the cluster dropped it") if future.cancelled() else future.exception()
                if isinstance(error, NoConfinement):
                    raise error
                if isinstance(error, BrokenProcessPool):
                    stack.close()
                    pool = None
                    if not alone:
                        suspects, running = list(running.values()), {}
                        break
                yield running.pop(future)[0], in_words(error) if error else future.result()


def in_words(error: BaseException) -> str:
    return str(error) if isinstance(error, GradekitError) else f"{type(error).__name__}: {error}"


def _submit(pool: Pool, job: Job) -> Future[Recorded]:
    try:
        return pool.executor.submit(grade_student, pool.setup, job)
    except BrokenProcessPool as error:
        failed: Future[Recorded] = Future()
        failed.set_exception(error)
        return failed
    except Exception:
        pool.check()
        raise
