import array
import ctypes
import random
from concurrent.futures import ThreadPoolExecutor

import cairn
import numpy as np
import pytest
from lenders import DLPack, Interface, LegacyDLPack, have_same_bytes, pattern, view_like
from numpy.lib.stride_tricks import as_strided

from driver import BRIEFLY, MIB

POINT = np.dtype([("x", "f4"), ("y", "f4"), ("id", "i8")])


@pytest.mark.parametrize("dtype", ["u1", "f2", ">i4", "c16", "M8[s]", "S3", POINT])
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,), (5, 7), (100_003,)])
def test_every_type_and_shape_comes_back(shape, dtype):
    host = pattern(shape, dtype)
    device = cairn.to_device(host)
    assert (device.shape, device.dtype, device.nbytes) == (host.shape, host.dtype, host.nbytes)
    assert have_same_bytes(cairn.to_numpy(device), host)


def random_view(shape, dtype, rng):
    """A whole array, and a view of it that is sliced, reversed and transposed."""
    order = rng.sample(range(len(shape)), len(shape)) if rng.random() < 0.4 else range(len(shape))
    steps = [rng.choice([1, 1, 1, 2, -1, -3]) for _ in shape]
    margins = [rng.choice([0, 0, 1, 4]) for _ in shape]
    lengths = [shape[axis] * abs(step) + m for axis, step, m in zip(order, steps, margins)]
    whole = pattern(lengths, dtype, rng.randrange(1000))
    view = whole[tuple(slice(None, None, step) for step in steps)]
    view = view[tuple(slice(shape[axis]) for axis in order)]
    return whole, view.transpose(np.argsort(order))


@pytest.mark.parametrize("seed", range(4))
def test_random_views_copy_as_in_numpy(seed):
    rng = random.Random(seed)
    for _ in range(60):
        shape = [rng.choice([1, 2, 3, 5]) for _ in range(rng.randint(1, 4))]
        dtype = rng.choice(["u1", "i4", "V12"])
        dst_whole, dst = random_view(shape, dtype, rng)
        src_whole, src = random_view(shape, dtype, rng)
        if rng.random() < 0.2:
            src = np.broadcast_to(src[:1], shape)
        source = src
        if rng.random() < 0.6:
            source = view_like(cairn.to_device(src_whole), src_whole, src)
        assert have_same_bytes(cairn.to_numpy(source), src)
        assert have_same_bytes(cairn.to_numpy(cairn.to_device(source)), src)
        target = cairn.to_device(dst_whole)
        cairn.copy(view_like(target, dst_whole, dst), source)
        dst[...] = src
        assert have_same_bytes(cairn.to_numpy(target), dst_whole)


def test_large_boxes_of_four_axes_and_columns():
    host = pattern((3, 40, 50, 60))
    for view in host[::2, 1:, 2:, 3:], host[1, :, :, 7], host.T, host[:, ::-1]:
        assert have_same_bytes(cairn.to_numpy(cairn.to_device(view)), view)


def test_axes_keep_their_order_in_memory():
    host = np.asfortranarray(pattern((4, 6)))
    device = cairn.to_device(host)
    assert device.strides == cairn.to_numpy(device).strides == host.strides


@pytest.mark.parametrize(
    "dst, src", [(np.s_[1:], np.s_[:-1]), (np.s_[:, :-1], np.s_[:, 1:]), (np.s_[::-1], np.s_[:])]
)
def test_overlapping_views_copy_as_in_numpy(dst, src):
    host = pattern((9, 8))
    device = cairn.to_device(host)
    cairn.copy(view_like(device, host, host[dst]), view_like(device, host, host[src]))
    host[dst] = host[src]
    assert have_same_bytes(cairn.to_numpy(device), host)


@pytest.mark.parametrize("align", [False, True])
def test_a_copy_to_some_fields_leaves_the_others(align):
    host = pattern(5, np.dtype([("x", "i4"), ("id", "i4"), ("y", "i4")], align=align))
    expected, device = host.copy(), cairn.to_device(host[["x", "y"]])
    host["x"] = 0
    host["id"] = expected["id"] = 7
    cairn.copy(host[["x", "y"]], device)
    assert have_same_bytes(host, expected)


def through_ctypes(view):
    return np.frombuffer((ctypes.c_char * view.nbytes).from_address(view.ctypes.data), view.dtype)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda view: view.view(np.recarray),
        as_strided,
        memoryview,
        cairn.device_view,
        through_ctypes,
    ],
)
def test_so_does_one_to_a_view_of_such_a_view(wrap):
    host = cairn.empty_pinned(5, [("x", "u1"), ("id", "u1"), ("y", "u1")])
    host[:] = 1, 7, 2
    some = host[["x", "y"]]
    cairn.copy(wrap(some), cairn.zeros(5, some.dtype))
    assert host.tolist() == [(0, 7, 0)] * 5


def test_scalars_keep_their_types_and_cannot_be_written():
    for scalar in np.datetime64("2020-02-02"), np.timedelta64(3, "s"), np.bytes_("ab"), np.True_:
        device = cairn.to_device(scalar)
        assert have_same_bytes(cairn.to_numpy(device), np.asarray(scalar))
        with pytest.raises(ValueError, match="read-only"):
            cairn.copy(scalar, device)


def test_any_buffer_is_an_array():
    assert cairn.to_numpy(cairn.to_device(b"abc")).tobytes() == b"abc"
    numbers = array.array("h", [0, 0, 0])
    cairn.copy(numbers, cairn.to_device(np.array([1, 2, 3], np.int16)))
    assert numbers.tolist() == [1, 2, 3]


@pytest.mark.parametrize("lender", [Interface, DLPack, LegacyDLPack])
def test_each_protocol_is_read_and_written(lender):
    host = np.asfortranarray(pattern((5, 3)))
    device = cairn.to_device(np.zeros_like(host))
    cairn.copy(lender(device), host)
    assert have_same_bytes(cairn.to_numpy(lender(device)), host)


def test_the_host_side_may_come_through_dlpack():
    host = pattern((6, 4))[::2, 1:]
    lent = DLPack(host)
    assert have_same_bytes(cairn.to_numpy(cairn.to_device(lent)), host)
    assert lent.streams == [None]


def test_records_come_through_the_interface():
    host = np.zeros(3, np.dtype([("a", "u1"), ("b", "f8")], align=True))
    host["b"] = 1, 2, 3
    back = cairn.to_numpy(Interface(cairn.to_device(host)))
    assert back.dtype == host.dtype
    assert np.array_equal(back, host)


def test_a_bad_copy_is_refused_and_changes_nothing():
    host = pattern(6)
    device = cairn.to_device(host)
    for src, error, words in [
        (np.zeros(5, np.int32), ValueError, r"shape \(6,\), and src has \(5,\)"),
        (np.zeros(6, np.float32), TypeError, "int32 and src has float32"),
        (np.zeros(6, ">i4"), TypeError, "type"),
        (np.zeros(6, object), TypeError, "Python's memory"),
        ([0] * 6, TypeError, "a list is no array"),
        (Interface(device, mask=device), BufferError, "mask"),
        (np.ma.array(host, mask=host > 0), BufferError, "mask"),
        (Interface(device, data=(8, False)), ValueError, "src"),
        (Interface(device, shape=(-6,)), ValueError, "negative"),
        (Interface(device, strides=(4, 4)), ValueError, "do not fit"),
        (Interface(device, strides=(1 << 60,)), ValueError, "strides that are too large"),
        (Interface(device, strides=(-1 << 70,)), ValueError, "strides that are too large"),
    ]:
        with pytest.raises(error, match=words):
            cairn.copy(device, src)
    for dst, words in [
        (np.broadcast_to(host, 6), "read-only"),
        (Interface(device, data=(device.ptr, True)), "read-only"),
        (Interface(device, strides=(0,)), "share their memory"),
        (Interface(device, strides=(4096,)), "dst"),
    ]:
        with pytest.raises(ValueError, match=words):
            cairn.copy(dst, np.zeros(6, np.int32))
    for stream in "0", -1, 3, 1 << 64, True, 1.5:
        with pytest.raises(TypeError, match="a stream is a handle"):
            cairn.copy(device, np.zeros(6, np.int32), stream=stream)
    assert have_same_bytes(cairn.to_numpy(device), host)


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-1]])
def test_without_a_stream_a_copy_follows_all_work_and_lets_other_threads_run(stream, view):
    device, host = cairn.zeros(100, np.uint8), np.zeros(100, np.uint8)
    with stream.held(BRIEFLY):
        stream.fill(device.ptr, 100, 7)
        cairn.copy(host[view], device)
        assert (host == 7).all()


@pytest.mark.parametrize("lender", [lambda array: array, Interface, DLPack])
def test_with_a_stream_a_copy_follows_the_arrays_own(stream, other_stream, lender):
    device = cairn.zeros(100, np.uint8, stream=other_stream)
    with other_stream.held(BRIEFLY):
        other_stream.fill(device.ptr, 100, 7)
        assert (cairn.to_numpy(lender(device), stream=stream) == 7).all()


def test_with_a_stream_a_copy_waits_for_no_other(stream, other_stream):
    host = pattern(100)
    cairn.to_device(host, stream=stream)
    with other_stream.held() as opened:
        back = cairn.to_numpy(cairn.to_device(host, stream=stream), stream=stream.ptr)
        assert not opened.is_set()
    assert have_same_bytes(back, host)


def test_threads_copy_at_once():
    def round_trips(seed):
        host = pattern(MIB // 8 + seed, seed=seed)
        return all(have_same_bytes(cairn.to_numpy(cairn.to_device(host)), host) for _ in range(10))

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(round_trips, range(4)))
