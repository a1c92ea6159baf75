"""Python's calls, each beside the ways that CuPy and PyTorch do the same."""

from collections.abc import Callable
from typing import Any, NamedTuple

from libraries import library, movers, trimmer

STALE = 0xEE


class Desk:
    """What one thread works with. Each array has `size` bytes."""

    def __init__(self, subject: str, size: int) -> None:
        numpy = library("numpy")
        self.subject, self.size, self.package = subject, size, library(subject)
        self.up, self.down = movers(subject)
        self.trim = trimmer(subject)
        # Calls read these.
        self.host = numpy.tile(numpy.arange(1, 200, dtype="u1"), size // 199 + 1)[:size]
        self.device = self.up(self.host)
        # They write these, which `spoil` resets.
        self.back = numpy.full(size, STALE, "u1")
        self.second = self.vector = self.up(self.back)  # a peer makes room ahead of its appends
        if subject == "torch":
            self.host_tensor, self.back_tensor = map(
                self.package.from_numpy, (self.host, self.back)
            )
            self.stream = self.package.cuda.current_stream()
            return
        self.cupy, self.cupyx = library("cupy"), library("cupyx")
        self.stream = self.cupy.cuda.get_current_stream()
        self.pinned = (self.package if subject == "cairn" else self.cupyx).empty_pinned(size, "u1")
        self.pinned[:] = self.host
        self.foreign = self.cupy.asarray(self.host, blocking=True)
        if subject == "cairn":
            self.vector = self.package.Vector("u1")
            self.viewed = self.package.Vector("u1")

    def spoil(self) -> None:
        self.back.fill(STALE)
        self.second = self.up(self.back)
        if self.subject == "cairn":
            self.vector.clear()
            self.vector.append(self.back)
        else:
            self.vector = self.second


Call = Callable[[Desk], Any]


class Operation(NamedTuple):
    has_size: bool
    cairn: Call
    cupy: Call | None = None  # where it has nothing of the kind
    torch: Call | None = None
    into: str | None = None  # the desk's array that is checked, or RESULT
    gives_zeros: bool = False  # or else the host's bytes


RESULT = "result"


def empty(d: Desk) -> Any:
    return d.package.empty(d.size, "u1")


def empty_tensor(d: Desk) -> Any:
    return d.package.empty(d.size, dtype=d.package.uint8, device="cuda")


def upload(d: Desk) -> Any:
    return d.up(d.host)


def download(d: Desk) -> Any:
    return d.down(d.device)


def waited(call: Call) -> Call:
    """For a peer's call that may return before its copy is complete."""
    return lambda d: (call(d), d.stream.synchronize())


def trim_after(allocate: Call) -> Call:
    return lambda d: (allocate(d).dtype, d.trim())


def new_vector(d: Desk) -> Any:
    vector = d.package.Vector("u1")
    vector.append(d.host)
    return vector


def view_in_cupy(d: Desk) -> Any:
    memory = d.cupy.cuda.UnownedMemory(d.pinned.ctypes.data, d.size, d.pinned, 0)
    return d.cupy.ndarray(d.size, "u1", d.cupy.cuda.MemoryPointer(memory, 0))


def share(d: Desk) -> Any:
    array = d.package.empty_shareable(d.size, "u1")
    d.package.copy(array, d.device)
    return d.package.import_array(d.package.export_array(array))


def enter(context: Any) -> None:
    with context:
        pass


def operations() -> dict[str, Operation]:
    def for_all(has_size: bool, call: Call, into: str | None = None) -> Operation:
        return Operation(has_size, call, call, call, into)

    def cut(d: Desk) -> Any:
        return d.vector[: d.size]

    def zeros(d: Desk) -> Any:
        return d.package.zeros(d.size, "u1")

    def take_in_cupy(d: Desk) -> Any:
        return d.cupy.from_dlpack(d.device)

    return {
        "empty": Operation(True, empty, empty, empty_tensor),
        "zeros": Operation(
            True,
            zeros,
            zeros,
            lambda d: d.package.zeros(d.size, dtype=d.package.uint8, device="cuda"),
            RESULT,
            gives_zeros=True,
        ),
        "empty_pinned": Operation(
            True,
            lambda d: d.package.empty_pinned(d.size, "u1"),
            lambda d: d.cupyx.empty_pinned(d.size, "u1"),
            lambda d: d.package.empty(d.size, dtype=d.package.uint8, pin_memory=True),
        ),
        "to_device": for_all(True, upload, RESULT),
        "to_numpy": for_all(True, download, RESULT),
        "copy_up": Operation(
            True,
            lambda d: d.package.copy(d.second, d.host),
            waited(lambda d: d.second.set(d.host)),
            lambda d: d.second.copy_(d.host_tensor),
            "second",
        ),
        "copy_down": Operation(
            True,
            lambda d: d.package.copy(d.back, d.device),
            lambda d: d.device.get(out=d.back),
            lambda d: d.back_tensor.copy_(d.device),
            "back",
        ),
        "copy_on_device": Operation(
            True,
            lambda d: d.package.copy(d.second, d.device),
            waited(lambda d: d.cupy.copyto(d.second, d.device)),
            waited(lambda d: d.second.copy_(d.device)),
            "second",
        ),
        "copy_from_cupy": Operation(
            False,
            lambda d: d.package.copy(d.back, d.foreign, stream=d.stream),
            lambda d: d.foreign.get(out=d.back),
            into="back",
        ),
        "vector_life": Operation(True, new_vector, upload, upload, RESULT),
        "vector_append": Operation(
            True,
            lambda d: (d.vector.clear(), d.vector.append(d.host)),
            waited(lambda d: cut(d).set(d.host)),
            lambda d: cut(d).copy_(d.host_tensor),
            "vector",
        ),
        "vector_resize": Operation(
            True,
            lambda d: (d.vector.clear(), d.vector.resize(d.size)),
            lambda d: cut(d).fill(0),
            lambda d: cut(d).zero_(),
            "vector",
            gives_zeros=True,
        ),
        "vector_array": Operation(False, lambda d: d.vector.array(), cut, cut),
        "vector_view": Operation(False, lambda d: d.viewed.view()),
        "vector_len": for_all(False, lambda d: len(d.vector)),
        "device_view": Operation(
            False, lambda d: d.package.device_view(d.pinned), view_in_cupy, into=RESULT
        ),
        "dlpack": Operation(
            False, take_in_cupy, take_in_cupy, lambda d: d.package.from_dlpack(d.device), RESULT
        ),
        "interface": for_all(False, lambda d: d.device.__cuda_array_interface__),
        "share": Operation(False, share, into=RESULT),
        "stats": Operation(
            False,
            lambda d: d.package.stats(),
            lambda d: d.cupy.get_default_memory_pool().used_bytes(),
            lambda d: d.package.cuda.memory_stats_as_nested_dict(),
        ),
        "reset_peaks": Operation(
            False,
            lambda d: d.package.reset_peaks(),
            torch=lambda d: d.package.cuda.reset_peak_memory_stats(),
        ),
        "label": Operation(
            False,
            lambda d: enter(d.package.label("phase")),
            lambda d: (d.cupy.cuda.nvtx.RangePush("phase"), d.cupy.cuda.nvtx.RangePop()),
            lambda d: enter(d.package.cuda.nvtx.range("phase")),
        ),
        # Last, or it would leave the others a colder start. Each array dies before the trim.
        "trim": Operation(True, trim_after(empty), trim_after(empty), trim_after(empty_tensor)),
    }
