"""Each of Python's calls at three sizes, with the figures that bench/calls gives for C's."""

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial

from libraries import library, synchronize, trimmer
from operations import RESULT, Call, Desk, Operation, operations
from worker import Case, report_part

THREADS = 16
HUGE = (64 << 20) + 4
SIZES = {"huge": HUGE, "odd": 300_007, "tiny": 8}
SECONDS = 0.02


@lru_cache(maxsize=1)
def desks_for(subject: str, size: int) -> list[Desk]:
    """Arrays cut from a block that an earlier case left idle would keep a trim from freeing it."""
    trimmer(subject)()
    return [Desk(subject, size) for _ in range(1 if size == HUGE else THREADS)]


def repeat(call: Call, desk: Desk, start: float) -> list[float]:
    """Waits now and then, or calls that only queue work could queue minutes of it."""
    times: list[float] = []
    now, before = time.perf_counter, start
    while len(times) < 3 or before < start + SECONDS:
        before = now()
        call(desk)
        times.append(now() - before)
        if desk.size == HUGE or len(times) % 256 == 0:
            synchronize(desk.subject)
    synchronize(desk.subject)
    return times


def time_together(call: Call, desks: list[Desk]) -> float:
    starts: list[float] = []
    ready = threading.Barrier(len(desks), lambda: starts.append(time.perf_counter()), timeout=5)

    def count(desk: Desk) -> int:
        synchronize(desk.subject)  # which gives the thread its context
        ready.wait()
        return len(repeat(call, desk, starts[0]))

    with ThreadPoolExecutor(len(desks)) as threads:
        total = sum(threads.map(count, desks))
        return (time.perf_counter() - starts[0]) / total


def check_result(operation: Operation, call: Call, desk: Desk, into: str) -> None:
    numpy = library("numpy")
    desk.spoil()
    result = call(desk)
    synchronize(desk.subject)
    found = result if into == RESULT else getattr(desk, into)
    found = found if isinstance(found, numpy.ndarray) else desk.down(found)
    due = numpy.zeros_like(desk.host) if operation.gives_zeros else desk.host
    if not numpy.array_equal(found, due):
        message = "the result is wrong"
        raise ValueError(message)


def measure(operation: Operation, subject: str, size: int) -> float:
    call, desks = getattr(operation, subject), desks_for(subject, size)
    synchronize(subject)
    start = time.perf_counter()
    call(desks[0])
    parts = {"first": time.perf_counter() - start}
    synchronize(subject)
    start = time.perf_counter()
    times = repeat(call, desks[0], start)
    mean = (time.perf_counter() - start) / len(times)
    parts["tail"] = sorted(times)[len(times) * 999 // 1000]
    if len(desks) > 1:
        parts["threads"] = time_together(call, desks)
    if operation.into:
        check_result(operation, call, desks[0], operation.into)
    for name, seconds in parts.items():
        report_part(name, 1e6 * seconds)
    return 1e6 * mean


def measure_or_explain(operation: Operation, subject: str, size: int) -> float:
    """Starting again takes seconds, so only CUDA's errors, which are RuntimeErrors, end a worker."""
    try:
        return measure(operation, subject, size)
    except (AttributeError, BufferError, ImportError, TypeError, ValueError) as error:
        print("note", repr(error), sep="\t")
        return math.nan


def call_cases(subject: str) -> dict[str, Case]:
    return {
        f"calls.python.{name}.{label}": Case(
            "us", 1, 1, 0, partial(measure_or_explain, operation, subject, size)
        )
        for label, size in SIZES.items()
        for name, operation in operations().items()
        if getattr(operation, subject) and (operation.has_size or label == "tiny")
    }
