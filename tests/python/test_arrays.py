import copy
import ctypes
import gc
import pickle
import threading

import cairn
import numpy as np
import pytest
from lenders import DLPack, have_same_bytes, pattern

import driver
from driver import BRIEFLY, MIB


def test_shapes_and_types_are_given_as_to_numpy():
    for shape, dtype in (3, float), ([2, np.int64(3)], "i2"), ((), bool), (4, ("f4", (2, 3))):
        expected = np.zeros(shape, dtype)
        assert have_same_bytes(cairn.to_numpy(cairn.zeros(shape, dtype)), expected)
        pinned = cairn.empty_pinned(shape, dtype)
        assert type(pinned) is np.ndarray
        assert (pinned.strides, pinned.dtype) == (expected.strides, expected.dtype)
    assert cairn.empty_pinned((0, 3)).shape == (0, 3)
    assert repr(cairn.empty((2, 3))) == "cairn.Array(shape=(2, 3), dtype=float64, device=0)"


@pytest.mark.parametrize("make", [cairn.empty, cairn.empty_pinned])
def test_a_bad_request_is_refused(make):
    for arguments, error, words in [
        (((-2, -3),), ValueError, "negative"),
        ((1.5,), TypeError, "integer"),
        ((3, object), TypeError, "Python's memory"),
        (((1 << 40, 1 << 40),), ValueError, "too large"),
        (((0, 1 << 70),), ValueError, "too large"),
        (((1,) * 64, ("u1", 2)), ValueError, "at most 64 axes"),
        ((1 << 50,), MemoryError, "PiB|TiB"),
    ]:
        with pytest.raises(error, match=words):
            make(*arguments)


@pytest.mark.parametrize("make", [cairn.empty, cairn.empty_shareable])
@pytest.mark.parametrize("device", [-1, 64, 1 << 40])
def test_a_missing_device_is_refused(device, make):
    with pytest.raises(ValueError, match=f"device {device}"):
        make(1, device=device)


def test_numpy_cannot_take_a_device_array_by_accident():
    for array in cairn.empty(3), cairn.Vector("i4"):
        with pytest.raises(TypeError, match="to_numpy"):
            np.asarray(array)


def test_what_describes_the_memory_cannot_be_changed():
    array, vector = cairn.empty(3), cairn.Vector("i4")
    for name in "ptr", "shape", "strides", "dtype", "nbytes", "device", "stream":
        for owner in (array, vector) if hasattr(vector, name) else (array,):
            with pytest.raises(AttributeError):
                setattr(owner, name, getattr(owner, name))


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda array: pickle.loads(pickle.dumps(array))]
)
def test_copies_and_pickles_have_memory_of_their_own(duplicate):
    pinned = cairn.empty_pinned(3)
    pinned[:] = 1, 2, 3
    for array in cairn.to_device(pinned), cairn.device_view(pinned):
        other = duplicate(array)
        cairn.copy(array, np.zeros(3))
        assert (type(other), cairn.to_numpy(other).tolist()) == (cairn.Array, [1, 2, 3])
    with pytest.raises(TypeError, match=r"array\(\) can"):
        duplicate(cairn.Vector("i4"))


def test_the_interface_is_version_3(stream):
    array = cairn.empty((2, 3), np.float32)
    assert array.__cuda_array_interface__ == {
        "version": 3,
        "data": (array.ptr, False),
        "shape": (2, 3),
        "strides": None,
        "typestr": "<f4",
        "descr": [("", "<f4")],
        "stream": 1,
    }
    assert cairn.empty(1, stream=0).__cuda_array_interface__["stream"] == 1
    assert cairn.empty(1, stream=stream).__cuda_array_interface__["stream"] == stream.ptr
    assert cairn.empty(1, stream=np.uintp(stream.ptr)).__cuda_array_interface__["stream"] > 2
    assert cairn.empty(0).__cuda_array_interface__["data"][0] == 0


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f2", "f8", "c8"])
def test_numpy_reads_a_capsule_that_was_asked_for_on_the_host(dtype):
    host = np.asfortranarray(np.arange(6).reshape(2, 3).astype(dtype))
    array = cairn.to_device(host)

    class Lent:
        def __dlpack__(self, max_version=None, **options):
            return array.__dlpack__(max_version=max_version, dl_device=(1, 0))

    assert have_same_bytes(np.from_dlpack(Lent()), host)
    assert cairn.to_numpy(DLPack(host)).dtype == host.dtype


def test_types_that_numpy_lacks_keep_their_bits():
    host = pattern(5, [("bfloat16", "u2")])
    assert have_same_bytes(cairn.to_numpy(DLPack(cairn.to_device(host))), host)


def test_dlpack_gives_the_form_that_was_asked_for():
    array = cairn.empty(3)
    assert array.__dlpack_device__() == (2, 0)
    for version, name in (None, '"dltensor"'), ((0, 8), '"dltensor"'), ((2, 1), "_versioned"):
        assert name in repr(array.__dlpack__(max_version=version))
    before = cairn.stats().live_blocks
    capsule = array.__dlpack__(copy=True)
    assert cairn.stats().live_blocks == before + 1
    del capsule


def test_dlpack_refuses_what_it_cannot_say():
    array = cairn.empty(3)
    for options in {"dl_device": (2, 5)}, {"dl_device": (1, 0), "copy": False}:
        with pytest.raises(BufferError, match="is on DLPack's device"):
            array.__dlpack__(**options)
    with pytest.raises(TypeError, match="a stream is a handle"):
        array.__dlpack__(stream=-2)
    for dtype in ">f4", "S3", "f4,f4":
        with pytest.raises(BufferError, match="cannot describe"):
            cairn.empty(3, dtype).__dlpack__()
    pinned = cairn.empty_pinned(3)
    pinned.flags.writeable = False
    with pytest.raises(BufferError, match="read-only"):
        cairn.device_view(pinned).__dlpack__()
    with pytest.raises(ValueError, match="read-only"):
        cairn.copy(DLPack(cairn.device_view(pinned)), array)


@pytest.mark.parametrize("own", [None, "stream"])
def test_a_consumers_stream_follows_the_arrays_while_the_host_goes_on(own, stream, other_stream):
    producer = stream if own else driver.Stream(1)
    array, seen = cairn.zeros(MIB, "u1", stream=own and stream), cairn.zeros(MIB, "u1")
    with producer.held() as opened:
        producer.fill(array.ptr, MIB, 7)
        array.__dlpack__(stream=other_stream.ptr)
        other_stream.copy(seen.ptr, array.ptr, MIB)
        assert not opened.wait(BRIEFLY)
    assert (cairn.to_numpy(seen) == 7).all()


def test_a_consumer_may_ask_for_no_order(stream):
    array = cairn.empty(1, stream=stream)
    with stream.held() as opened:
        array.__dlpack__(stream=-1)
        driver.Stream(1).finish()
        assert not opened.is_set()


def test_a_capture_survives_an_export_and_an_arrays_death(stream):
    array, doomed = cairn.zeros(64, "u1"), cairn.empty(64)
    with stream.captured() as graph:
        array.__dlpack__(stream=stream.ptr)
        stream.fill(array.ptr, 64, 7)
        del doomed
    graph.run()
    graph.destroy()
    assert (cairn.to_numpy(array) == 7).all()


@pytest.mark.parametrize("name, deleter_at", [(b"dltensor", 56), (b"dltensor_versioned", 16)])
def test_a_consumed_capsule_keeps_the_memory_until_another_thread_deletes_it(name, deleter_at):
    before = cairn.stats().live_bytes
    capsule = cairn.empty(100, "u1").__dlpack__(max_version=(len(name) > 8, 0))
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)
    used = b"used_" + name
    ctypes.pythonapi.PyCapsule_SetName(ctypes.py_object(capsule), used)
    del capsule
    assert cairn.stats().live_bytes == before + 100
    thread = ctypes.c_ulong()
    deleter = ctypes.c_void_p.from_address(tensor + deleter_at)
    driver.libc.pthread_create(ctypes.byref(thread), None, deleter, ctypes.c_void_p(tensor))
    driver.libc.pthread_join(thread, None)
    assert cairn.stats().live_bytes == before


def test_views_keep_pinned_memory_alive():
    before = cairn.stats(pinned=True).live_bytes
    view = cairn.device_view(cairn.empty_pinned(100, "u1")[10:])
    gc.collect()
    assert cairn.stats(pinned=True).live_bytes == before + 100
    del view
    assert cairn.stats(pinned=True).live_bytes == before


def test_a_cycle_through_a_view_is_collected():
    class Paired(np.ndarray):
        pass

    before = cairn.stats(pinned=True).live_bytes
    host = cairn.empty_pinned(100, "u1").view(Paired)
    host.on_device = cairn.device_view(host)
    del host
    gc.collect()
    assert cairn.stats(pinned=True).live_bytes == before


def test_the_device_writes_to_a_view_of_pinned_memory(stream):
    pinned = cairn.empty_pinned((4, 8), "u1")
    pinned[:] = 0
    view = cairn.device_view(pinned[::-1][1:])
    assert view.__cuda_array_interface__["strides"] == (-8, 1)
    stream.fill(view.ptr, 8, 7)
    stream.finish()
    assert pinned[:, 0].tolist() == [0, 0, 7, 0]
    with pytest.raises(ValueError, match="registered"):
        cairn.device_view(np.zeros(3))
    with pytest.raises(ValueError, match="on a device already"):
        cairn.device_view(cairn.empty(3))


@pytest.mark.parametrize("is_pinned", [False, True])
def test_memory_is_not_reused_under_a_consumers_work_and_dying_does_not_wait(stream, is_pinned):
    def make():
        return cairn.device_view(cairn.empty_pinned(4096)) if is_pinned else cairn.empty(4096)

    array = make()
    ptr = array.ptr
    with stream.held() as opened:
        stream.fill(ptr, array.nbytes, 7)
        del array
        assert ptr not in [make().ptr for _ in range(20)]
        for default_stream in map(ctypes.c_void_p, (1, 2)):  # either could be what it was freed on
            taken = ctypes.c_void_p()
            driver.library.cairn_alloc(ctypes.byref(taken), ctypes.c_size_t(32768), default_stream)
            assert driver.library.cairn_free(taken, default_stream) == 0
            assert taken.value not in {ptr, None}
        assert not opened.is_set()


def test_arrays_that_come_and_go_hold_bounded_memory():
    cairn.trim()
    cairn.reset_peaks()
    for _ in range(300):
        cairn.empty(16 * MIB, "u1")
        driver.call("cuCtxSynchronize")
    assert cairn.stats().peak_held_bytes < cairn.stats().live_bytes + 1024 * MIB


def test_statistics_follow_the_arrays():
    cairn.trim()
    before = cairn.stats()
    array = cairn.empty(64 * MIB, "u1")
    during = cairn.stats(0)
    assert during.live_bytes == before.live_bytes + 64 * MIB <= during.held_bytes
    assert (during.allocations, during.frees) == (before.allocations + 1, before.frees)
    del array
    assert cairn.stats().peak_live_bytes >= during.live_bytes
    cairn.trim()
    cairn.reset_peaks()
    after = cairn.stats()
    assert after.peak_live_bytes == before.live_bytes
    assert after.peak_held_bytes == after.held_bytes < during.held_bytes


def test_a_thread_with_no_context_uses_device_0(stream):
    def work():
        vector = cairn.Vector(float)
        vector.append(np.zeros(1))
        vector.append(cairn.zeros(2))
        results.append(cairn.to_numpy(vector, stream=stream))

    results = []
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert results[0].tolist() == [0, 0, 0]


def test_a_type_with_shapes_within_shapes_adds_all_their_axes() -> None:
    nested = np.dtype((np.dtype(("f4", (2,))), (3,)))
    array = cairn.zeros(4, nested)
    assert (array.shape, array.dtype) == ((4, 3, 2), np.float32)
    assert np.array_equal(cairn.to_numpy(array), np.zeros(4, nested))


def test_a_length_is_not_clipped_for_elements_of_no_size() -> None:
    with pytest.raises(ValueError, match="too large"):
        cairn.empty(1 << 70, "V0")
