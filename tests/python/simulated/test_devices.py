"""Several devices, small ones, and failing ones."""

import ctypes
import itertools
from functools import partial

import cairn
import numpy as np
import pytest
from lenders import DLPack, Interface, have_same_bytes, pattern, view_like

import driver
from driver import BRIEFLY, run_apart


def test_arrays_move_between_devices():
    host = np.arange(1000)
    far = cairn.to_device(host, device=1)
    near = cairn.to_device(DLPack(far))
    assert (far.device, far.__dlpack_device__(), near.device) == (1, (2, 1), 0)
    assert cairn.stats(1).live_bytes == host.nbytes
    assert np.array_equal(cairn.to_numpy(near), host)
    driver.use_device(1)
    assert cairn.empty(1).device == cairn.Vector("i4").device == 1
    driver.use_device(0)


def test_an_export_follows_the_default_stream_of_the_arrays_device():
    driver.use_device(1)
    array, consumer, default = cairn.zeros(64, "u1"), driver.Stream(), driver.Stream(1)
    with default.held(BRIEFLY):
        default.fill(array.ptr, 64, 7)
        driver.use_device(0)
        assert (cairn.to_numpy(DLPack(array), stream=consumer) == 7).all()
    consumer.destroy()


@pytest.fixture
def far_stream():
    driver.use_device(1)
    made = driver.Stream()
    driver.use_device(0)
    yield made
    made.destroy()


def test_a_stream_names_its_device(far_stream, stream):
    pinned = cairn.empty_pinned(3)
    for make in [
        partial(cairn.zeros, 3),
        partial(cairn.to_device, pinned),
        partial(cairn.device_view, pinned),
        partial(cairn.Vector, "f8"),
    ]:
        made = make(stream=far_stream)
        assert made.device == 1
        made.__dlpack__()
        with pytest.raises(ValueError, match="belongs to device 0, not to device 1"):
            make(device=1, stream=stream)


@pytest.mark.parametrize("lender", [lambda array: array, Interface, DLPack])
@pytest.mark.parametrize("is_default", [False, True])
def test_a_copy_follows_the_stream_of_an_array_on_another_device(
    lender, is_default, far_stream, stream
):
    array = cairn.zeros(64, "u1", device=1, stream=None if is_default else far_stream)
    producer = driver.Stream(1) if is_default else far_stream
    for byte, chosen in enumerate([0, stream], 1):
        driver.use_device(1)
        with producer.held(BRIEFLY):
            producer.fill(array.ptr, 64, byte)
            driver.use_device(0)
            assert (cairn.to_numpy(lender(array), stream=chosen) == byte).all()


@pytest.mark.parametrize("own", [None, 0])
def test_an_append_follows_the_work_on_another_device(own):
    array, vector = cairn.zeros(64, "u1"), cairn.Vector("u1", device=1, stream=own)
    vector.reserve(64)
    with driver.Stream(1).held(BRIEFLY):
        driver.Stream(1).fill(array.ptr, 64, 7)
        vector.append(array)
    assert (cairn.to_numpy(vector) == 7).all()


@pytest.mark.parametrize(
    "view, calls",
    [(np.s_[:], 1), (np.s_[:, :, 1:], 1), (np.s_[1:, :, 1:, 1:], 1), (np.s_[:, 1:, 1:, 1:], 3)],
)
def test_a_box_on_the_device_takes_the_fewest_calls(view, calls):
    host = pattern((3, 30, 40, 50))
    source = view_like(cairn.to_device(host), host, host[view])
    target = cairn.to_device(np.zeros_like(host[view]))

    def copies():
        names = b"cuMemcpyAsync", b"cuMemcpy3DAsync_v2"
        return sum(map(driver.function("cairn_sim_calls"), names))

    before = copies()
    cairn.copy(target, source)
    assert copies() == before + calls
    assert have_same_bytes(cairn.to_numpy(target), host[view])


def test_memory_that_waits_for_consumers_comes_back_in_a_shortage():
    code = """
        import cairn
        for make in cairn.empty, cairn.empty_pinned:
            for _ in range(3):
                make(6 << 20, "u1")
            try:
                make(9 << 20, "u1")
            except MemoryError as error:
                print(error)
    """
    device, pinned = run_apart(code, CAIRN_LIMIT="8MiB", CAIRN_PINNED_LIMIT="8MiB").splitlines()
    assert "CAIRN_LIMIT" in device
    assert "CAIRN_PINNED_LIMIT" in pinned


def test_each_driver_call_fails_in_turn(stream):
    """The fixtures then see that nothing has leaked."""
    fail = driver.function("cairn_sim_fail")

    def faults():
        return driver.simulator_counts()[1]

    def scenario():
        vector = cairn.Vector("i8", stream=stream)
        vector.append(DLPack(cairn.to_device(np.arange(4))))
        pinned = cairn.empty_pinned(4, "i8")
        cairn.copy(pinned, vector)
        return pinned.tolist()

    for call in itertools.count():
        before = faults()
        fail(None, ctypes.c_uint64(call), 2, False)
        try:
            assert scenario() == [0, 1, 2, 3]
        except (MemoryError, ValueError, cairn.Error) as error:
            assert faults() > before, error
        fail(None, ctypes.c_uint64(0), 0, False)
        if faults() == before:
            break
    assert call > 50
    cairn.trim()
