"""Ordered work on a pool of threads. Kernels release the interpreter lock, so threads use every core."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


def available_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def ordered_results(
    submit: Callable[[Item], Future[Result]], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """Results in input order, with at most `ahead` items under way, so that memory stays level."""
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(submit(item))
            while pending and (len(pending) >= ahead or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def map_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Generator[Result, None, None]:
    threads = threads or available_threads()
    if threads == 1:
        yield from map(function, items)
        return
    abandoned = threading.Event()
    with ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "abandoned", abandoned)) as pool:
        try:
            yield from ordered_results(lambda item: pool.submit(function, item), items, 4 * threads)
        finally:
            abandoned.set()


def stop_if_abandoned() -> None:
    """For a long item of `map_threads` to call now and then, so that Ctrl-C need not wait for its end."""
    if (abandoned := getattr(_worker, "abandoned", None)) and abandoned.is_set():
        raise CancelledError
