import gc
import os

import cairn
import pytest

import driver

# The one runs kernels, and the other has controls and several devices.
collect_ignore = ["gpu" if driver.IS_SIMULATED else "simulated"]
os.environ["CAIRN_SIM_DEVICES"] = "2"


def pytest_sessionfinish(session, exitstatus):
    """A skip is no pass."""
    if exitstatus == 0 and session.config.pluginmanager.getplugin("terminalreporter").stats.get(
        "skipped"
    ):
        session.exitstatus = 77


@pytest.fixture(autouse=True)
def leaves_nothing_behind():
    driver.use_device(0)
    before = cairn.stats().live_bytes, cairn.stats(pinned=True).live_bytes
    gc.freeze()  # which makes collecting cheap
    yield
    gc.collect()
    if driver.IS_SIMULATED:
        assert (cairn.stats().live_bytes, cairn.stats(pinned=True).live_bytes) == before
        assert driver.simulator_counts()[2] == 0, "the driver saw a use that CUDA leaves undefined"


@pytest.fixture
def stream():
    made = driver.Stream()
    yield made
    made.destroy()


@pytest.fixture
def other_stream():
    made = driver.Stream()
    yield made
    made.destroy()
