"""Prints results of a framework that must not change under `cairn run`. usage: frameworks.py NAME"""

import os
import sys


def train_with_torch() -> None:
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    import torch

    torch.manual_seed(1)
    inputs = torch.randn(16384, 2048)
    targets = inputs[:, :10].argmax(1)
    layers = torch.nn.Linear(2048, 256), torch.nn.ReLU(), torch.nn.Linear(256, 10)
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    data = torch.utils.data.TensorDataset(inputs, targets)
    for pin in False, True, False:  # each pass forks its workers after CUDA has started
        for x, y in torch.utils.data.DataLoader(data, 512, num_workers=2, pin_memory=pin):
            loss = torch.nn.functional.cross_entropy(model(x.cuda(non_blocking=pin)), y.cuda())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print("loss", loss.item())
        torch.cuda.empty_cache()
    print("round trip", torch.equal(inputs.cuda().cpu(), inputs))


def compute_with_cupy() -> None:
    import cupy
    import numpy as np

    cupy.cuda.set_allocator(None)
    host = np.arange(1 << 24, dtype=np.int32)
    for step in range(5):
        print(np.array_equal((cupy.asarray(host) + step).get(), host + step))


def compute_with_jax() -> None:
    os.environ["XLA_PYTHON_CLIENT_ALLOCATOR"] = "platform"
    import jax
    import numpy as np

    host = np.arange(1 << 24, dtype=np.int32)
    print(jax.default_backend())
    for step in range(5):
        print(np.array_equal(np.asarray(jax.device_put(host) + step), host + step))


if __name__ == "__main__":
    {"torch": train_with_torch, "cupy": compute_with_cupy, "jax": compute_with_jax}[sys.argv[1]]()
