"""The default pools, which this package, PyTorch and CuPy share."""

from contextlib import ContextDecorator
from typing import NamedTuple

from cairn import _native
from cairn._streams import number_of


class Stats(NamedTuple):
    """Live bytes were asked for and not yet freed. Held bytes were taken from the driver."""

    live_bytes: int
    peak_live_bytes: int
    held_bytes: int
    peak_held_bytes: int
    live_blocks: int
    allocations: int
    frees: int
    failures: int


def stats(device: int | None = None, *, pinned: bool = False) -> Stats:
    """The statistics of a device's pool, or of its pool of pinned memory."""
    return tuple.__new__(Stats, _native.stats(number_of(device), pinned))


def reset_peaks(device: int | None = None, *, pinned: bool = False) -> None:
    """Sets both peaks to the present values."""
    _native.reset_peaks(number_of(device), pinned)


def trim() -> None:
    """Gives all idle memory back to the driver, waiting for work that may still use it."""
    _native.trim()


class label(ContextDecorator):
    """Names what this thread allocates and copies meanwhile, in a trace or a list of leaks."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __enter__(self) -> None:
        _native.push_label(self._text)

    def __exit__(self, *error: object) -> None:
        _native.pop_label()
