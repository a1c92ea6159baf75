"""Arrays of imagined libraries, each with one protocol, and views of device memory."""

import numpy as np

NUMPY_KNOWS_VERSIONS = np.lib.NumpyVersion(np.__version__) >= "2.1.0"


class Interface:
    def __init__(self, owner, **changes):
        self.owner = owner
        self.__cuda_array_interface__ = owner.__cuda_array_interface__ | changes


class DLPack:
    def __init__(self, owner):
        self.owner = owner
        self.streams = []

    def __dlpack_device__(self):
        return self.owner.__dlpack_device__()

    def __dlpack__(self, *, stream, max_version):
        self.streams.append(stream)
        if isinstance(self.owner, np.ndarray) and not NUMPY_KNOWS_VERSIONS:
            return self.owner.__dlpack__(stream=stream)
        return self.owner.__dlpack__(stream=stream, max_version=max_version)


class LegacyDLPack(DLPack):
    def __dlpack__(self, stream):
        return self.owner.__dlpack__(stream=stream)


def view_like(device, whole, view):
    """The part of `device` that `view` is of `whole`."""
    offset = view.ctypes.data - whole.ctypes.data
    data = (device.ptr + offset, False)
    return Interface(device, shape=view.shape, strides=view.strides, data=data)


def pattern(shape, dtype=np.int32, seed=0):
    array = np.empty(shape, dtype)
    array.reshape(-1).view(np.uint8)[:] = np.frombuffer(
        np.random.default_rng(seed).bytes(array.nbytes), np.uint8
    )
    return array


def have_same_bytes(one, other):
    return (one.shape, one.dtype, one.tobytes()) == (other.shape, other.dtype, other.tobytes())
