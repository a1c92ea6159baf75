"""Device arrays, pinned arrays, and copies between arrays of any library."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from cairn import _dlpack, _native
from cairn._foreign import MASKED, borrow
from cairn._native import Region, host_region, layout
from cairn._streams import LEGACY, StreamLike, await_work, handle_of, number_of
from cairn._transfer import transfer
from cairn._types import Axes, DType, HostArray

ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]


class Array:
    """Memory that a device reaches, for other libraries to compute with.

    They take it through DLPack or __cuda_array_interface__, and their work then follows that on
    `stream`, or on the default stream if that is None. The memory is not reused until they have
    let go of it and all work queued by then has run.
    """

    __slots__ = ("__weakref__", "_device", "_region", "_stream")

    def __init__(self, region: Region, device: int, stream: StreamLike) -> None:
        self._region = region
        self._device = device
        self._stream = stream

    @property
    def ptr(self) -> int:
        return self._region.ptr

    @property
    def shape(self) -> Axes:
        return self._region.shape

    @property
    def strides(self) -> Axes:
        return self._region.strides

    @property
    def dtype(self) -> DType:
        return self._region.dtype

    @property
    def nbytes(self) -> int:
        return self._region.nbytes

    @property
    def device(self) -> int:
        return self._device

    @property
    def stream(self) -> StreamLike:
        return self._stream

    def __repr__(self) -> str:
        return f"cairn.Array(shape={self.shape}, dtype={self.dtype}, device={self.device})"

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        refuse_numpy(self)

    def __copy__(self) -> "Array":
        return to_device(self, device=self.device, stream=self.stream)

    def __deepcopy__(self, memo: object) -> "Array":
        return self.__copy__()

    def __reduce__(self) -> tuple[Callable[[HostArray], "Array"], tuple[HostArray]]:
        return to_device, (to_numpy(self, stream=self.stream),)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        region, typestr = self._region, self.dtype.str
        return {
            "version": 3,
            "data": (region.ptr if region.nbytes else 0, region.readonly),
            "shape": region.shape,
            "strides": None if region.c_contiguous else region.strides,
            "typestr": typestr,
            "descr": region.dtype.descr if region.dtype.names else [("", typestr)],
            "stream": self._handle(),
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.CUDA, self.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        region, own = self._region, (_dlpack.CUDA, self._device)
        place = own if dl_device is None else (dl_device[0], dl_device[1])
        if place == (_dlpack.CPU, 0) and copy is not False:
            region = host_region(to_numpy(self, stream=self.stream))
        elif place != own:
            message = f"the array is on DLPack's device {own}, not on {place}"
            raise BufferError(message)
        elif copy:
            region = self.__copy__()._region
        elif stream != -1 and (later := handle_of(stream) or LEGACY) != self._handle():
            _native.order(later, self._handle(), self.device)
        is_versioned = max_version is not None and max_version[0] >= _dlpack.VERSION[0]
        return _dlpack.lend(region, place, is_versioned, region is not self._region)

    def _handle(self) -> int:
        return handle_of(self._stream) or LEGACY


def refuse_numpy(array: object) -> NoReturn:
    message = f"{array!r} is on the device. To copy it to the host, call cairn.to_numpy"
    raise TypeError(message)


def region_of(array: object, stream: int | None) -> Region:
    """A copy on `stream` then follows what the array's own library has queued for it."""
    if isinstance(array, np.ndarray):
        if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
            raise BufferError(MASKED)
        return host_region(array)
    if not isinstance(array, Array):
        return borrow(array, stream)
    if stream is not None:
        await_work(stream, array._handle(), array.device)
    return array._region


def has_gaps(dtype: DType) -> bool:
    fields = [dtype[name] for name in dtype.names or ()]
    is_short = bool(fields) and sum(field.itemsize for field in fields) < dtype.itemsize
    return is_short or any(has_gaps(field.base) for field in fields)


def leaves_out_fields(array: HostArray) -> bool:
    """Whether it may be a view such as records[["x", "y"]], with other fields in its gaps."""
    if not array.dtype.names:
        return False
    whole: object = array
    while isinstance(whole, np.ndarray) and whole.dtype == array.dtype:
        whole = whole.base
    return whole is not None and not isinstance(whole, _native.Block) and has_gaps(array.dtype)


def allocate(
    shape: ShapeLike,
    dtype: DTypeLike,
    device: int | None,
    stream: StreamLike,
    get_block: Callable[[int, int], _native.Block],
) -> Array:
    """`get_block` takes the bytes and the device."""
    region, number = layout(shape, np.dtype(dtype)), number_of(device, handle_of(stream))
    block = get_block(region.nbytes, number)
    return Array(region.at(block.ptr, block), number, stream)


def empty(
    shape: ShapeLike,
    dtype: DTypeLike = float,
    *,
    device: int | None = None,
    stream: StreamLike = None,
) -> Array:
    """A new array on `device`, or on the stream's or current one. It is ready on every stream at once."""
    return allocate(shape, dtype, device, stream, _native.allocate)


def zeros(
    shape: ShapeLike,
    dtype: DTypeLike = float,
    *,
    device: int | None = None,
    stream: StreamLike = None,
) -> Array:
    """As empty, with every byte zero."""
    array = allocate(shape, dtype, device, stream, _native.allocate)
    _native.clear(array._region.ptr, handle_of(stream), array._region.nbytes)
    return array


def empty_pinned(shape: ShapeLike, dtype: DTypeLike = float) -> HostArray:
    """A NumPy array in pinned memory, which a forked child does not have."""
    region = layout(shape, np.dtype(dtype))
    block: Any = _native.allocate_pinned(region.nbytes)
    return np.ndarray(region.shape, region.dtype, block)


def device_view(array: object, *, device: int | None = None, stream: StreamLike = None) -> Array:
    """A pinned array as kernels see it. Nothing is copied, and every access crosses the bus."""
    handle = handle_of(stream)
    number, region, ptr = number_of(device, handle), region_of(array, handle), 0
    if region.nbytes:
        first, end = region.first, region.end
        if not isinstance(array, np.ndarray) and _native.device_of_memory(first) is not None:
            message = "the array is on a device already"
            raise ValueError(message)
        _native.device_address(end - 1)
        ptr = _native.device_address(first) + region.ptr - first
    return Array(region.at(ptr, region), number, stream)


def copy(dst: object, src: object, *, stream: StreamLike = None) -> None:
    """Copies between two arrays of one shape and type, wherever they lie and whoever made them.

    It runs after the work on `stream` and that which the arrays' libraries have queued for them,
    or without a stream after all of the device's work. It is complete when it returns.
    """
    handle = handle_of(stream)
    target, source = region_of(dst, handle), region_of(src, handle)
    if target.shape != source.shape:
        message = f"dst has the shape {target.shape}, and src has {source.shape}"
        raise ValueError(message)
    if not _dlpack.are_alike(target.dtype, source.dtype):
        message = (
            f"dst has the type {target.dtype} and src has {source.dtype}; a copy converts none"
        )
        raise TypeError(message)
    if target.readonly:
        message = "dst is read-only"
        raise ValueError(message)
    if not target.c_contiguous and 0 in target.strides:
        message = f"dst has the strides {target.strides}, so its elements share their memory"
        raise ValueError(message)
    if isinstance(host := target.owner, np.ndarray) and leaves_out_fields(host):
        host[...] = download(source, handle)
    else:
        transfer(target, source, handle)


def to_device(array: object, *, device: int | None = None, stream: StreamLike = None) -> Array:
    """A new copy, made as by `copy`. It has no gaps, and its axes keep their order in memory."""
    handle = handle_of(stream)
    number, source = number_of(device, handle), region_of(array, handle)
    block = _native.allocate(source.nbytes, number)
    target = source.packed().at(block.ptr, block)
    transfer(target, source, handle)
    return Array(target, number, stream)


def to_numpy(array: object, *, stream: StreamLike = None) -> HostArray:
    """As to_device, but to the host."""
    handle = handle_of(stream)
    return download(region_of(array, handle), handle)


def download(source: Region, stream: int | None) -> HostArray:
    strides = None if source.c_contiguous else source.packed().strides
    target: HostArray = np.ndarray(source.shape, source.dtype, None, 0, strides)
    transfer(host_region(target), source, stream)
    return target
