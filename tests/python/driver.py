"""The driver that cairn uses, real or simulated, for tests that need streams of their own."""

import ctypes
import os
import subprocess
import sys
import textwrap
import threading
from contextlib import contextmanager
from ctypes import byref, c_int, c_size_t, c_void_p
from pathlib import Path

import cairn

IS_SIMULATED = os.environ.get("CAIRN_DRIVER") == "sim"
MIB = 1 << 20

SONAME = "libcairn.so." + cairn.__version__.rpartition(".")[0]

library = ctypes.CDLL(os.path.join(cairn.get_library_dir(), SONAME))
libc = ctypes.CDLL(None)


def function(name):
    found = ctypes.CFUNCTYPE(c_int)()
    assert library.cairn_get_driver_function(byref(found), name.encode()) == 0
    found.argtypes = None
    return found


def call(name, *arguments):
    assert function(name)(*arguments) == 0, name


def make(name, *arguments):
    made = c_void_p()
    call(name, byref(made), *arguments)
    return made


def simulator_counts():
    """Asks through cairn, since a framework may have loaded a real driver of the same name."""
    counts = (ctypes.c_uint64 * 32)()
    function("cairn_sim_get_counts")(counts)
    return counts


def use_device(device):
    call("cuCtxSetCurrent", make("cuDevicePrimaryCtxRetain", device))


class Stream:
    """Does not order itself with the default stream."""

    def __init__(self, handle=None):
        self.ptr = make("cuStreamCreate", 1).value if handle is None else handle
        self.handle = c_void_p(self.ptr)

    def __cuda_stream__(self):
        return 0, self.ptr

    def fill(self, ptr, size, byte):
        call("cuMemsetD8Async", c_void_p(ptr), byte, c_size_t(size), self.handle)

    def copy(self, dst, src, size):
        call("cuMemcpyAsync", c_void_p(dst), c_void_p(src), c_size_t(size), self.handle)

    def finish(self):
        call("cuStreamSynchronize", self.handle)

    def destroy(self):
        call("cuStreamDestroy_v2", self.handle)

    @contextmanager
    def held(self, seconds=10):
        """Stops the stream. What lets it go on needs the GIL, and sets the event that this gives."""
        semaphore = ctypes.create_string_buffer(64)
        libc.sem_init(semaphore, 0, 0)
        opened = threading.Event()

        def open_gate():
            opened.set()
            libc.sem_post(semaphore)

        call("cuLaunchHostFunc", self.handle, libc.sem_wait, semaphore)
        timer = threading.Timer(seconds, open_gate)
        timer.start()
        try:
            yield opened
        finally:
            timer.cancel()
            open_gate()
            call("cuCtxSynchronize")

    @contextmanager
    def captured(self):
        """In the strictest mode. Gives a graph, which is complete once the block has ended."""
        graph = Graph(self)
        call("cuStreamBeginCapture_v2", self.handle, 0)
        try:
            yield graph
        finally:
            call("cuStreamEndCapture", self.handle, byref(graph.handle))


class Graph:
    def __init__(self, stream):
        self.stream = stream
        self.handle = c_void_p()

    def run(self):
        executable = make("cuGraphInstantiateWithFlags", self.handle, c_size_t(0))
        call("cuGraphLaunch", executable, self.stream.handle)
        self.stream.finish()
        call("cuGraphExecDestroy", executable)

    def destroy(self):
        call("cuGraphDestroy", self.handle)


# How long a stream is held while something that must wait for it could wrongly go ahead.
BRIEFLY = 0.05


def run_apart(code, **settings):
    """Runs code in a new interpreter, which must succeed quietly. Gives what it printed."""
    path = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    result = subprocess.run(
        [sys.executable, "-B", "-c", textwrap.dedent(code)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(path)} | settings,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert (result.returncode, result.stderr) == (0, ""), result
    return result.stdout
