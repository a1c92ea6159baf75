"""The subjects' packages, which are imported only once a worker serves."""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

library: Callable[[str], Any] = cache(import_module)


def movers(subject: str) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
    """Up and down, as that library's users write them. Each is complete when it returns."""
    package = library(subject)
    if subject == "torch":
        return lambda host: package.from_numpy(host).cuda(), lambda tensor: tensor.cpu().numpy()
    if subject == "cupy":
        return partial(package.asarray, blocking=True), package.asnumpy
    return package.to_device, package.to_numpy


def trimmer(subject: str) -> Any:
    """What gives the library's idle device memory back to the driver."""
    package = library(subject)
    if subject == "torch":
        return package.cuda.empty_cache
    if subject == "cupy":
        return package.get_default_memory_pool().free_all_blocks
    return package.trim


def synchronize(subject: str) -> None:
    if subject == "torch":
        library("torch").cuda.synchronize()
    else:
        library("cupy").cuda.runtime.deviceSynchronize()
