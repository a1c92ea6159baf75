"""A worker for copies of 1 GiB by PyTorch and CuPy. harness/worker.cpp has the conversation."""

import importlib
import sys
import time
from collections.abc import Callable
from typing import Any

BYTES = 1 << 30


def rate(copy: Callable[[], Any], wait: Callable[[], Any], is_right: Callable[[Any], Any]) -> float:
    wait()
    start = time.perf_counter()
    result = copy()
    wait()
    seconds = time.perf_counter() - start
    if not is_right(result):
        message = "the result is wrong"
        raise ValueError(message)
    return BYTES / seconds / 1e9


def serve() -> None:
    torch: Any = importlib.import_module("torch")
    cupy: Any = importlib.import_module("cupy")
    host = torch.arange(BYTES // 4, dtype=torch.int32)
    device = host.cuda()
    array = cupy.asarray(device)
    wait = torch.cuda.synchronize
    cases: dict[str, Callable[[], float]] = {
        "run.torch.up": lambda: rate(host.cuda, wait, device.equal),
        "run.torch.down": lambda: rate(device.cpu, wait, host.equal),
        "run.cupy.down": lambda: rate(array.get, wait, lambda a: host.equal(torch.from_numpy(a))),
    }
    print("done", torch.cuda.get_device_name(), sep="\t", flush=True)
    for line in sys.stdin:
        print("done", cases[line.strip()](), sep="\t", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "list":
        for name in "run.torch.up", "run.torch.down", "run.cupy.down":
            print("case", name, "GB/s", 3, 5, 1, sep="\t")
    else:
        serve()
