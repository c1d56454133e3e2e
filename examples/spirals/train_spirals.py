"""Teaches a small network to tell two spirals apart, with nothing but Python.

The arithmetic runs on the CPU. Given a GPU, the program also holds memory on it, as a framework would.
"""

import argparse
import ctypes
import math
import random
import sys

Point = tuple[float, float, float]  # x, y, and 0 or 1 for the spiral that it lies on

CUDA_ERROR_NO_DEVICE = 100


def hold_gpu_memory(mebibytes: int) -> bool:
    """Allocates on the first visible GPU until the process ends. False if there is none."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False

    def check(code: int) -> None:
        if code != 0:
            name = ctypes.c_char_p()
            driver.cuGetErrorName(code, ctypes.byref(name))
            sys.exit(f"cannot hold {mebibytes} MiB on the GPU: {name.value.decode() if name.value else code}")

    if (started := driver.cuInit(0)) == CUDA_ERROR_NO_DEVICE:
        return False
    check(started)
    device, context, address = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_uint64()
    check(driver.cuDeviceGet(ctypes.byref(device), 0))
    check(driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device))
    check(driver.cuCtxSetCurrent(context))
    check(driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(mebibytes << 20)))
    return True


def make_spirals(count: int, chance: random.Random) -> list[Point]:
    points = []
    for index in range(count):
        spiral, radius = index % 2, chance.uniform(0.3, 3)
        angle = 2.2 * radius + math.pi * spiral
        x, y = radius * math.cos(angle), radius * math.sin(angle)
        points.append((chance.gauss(x, 0.25), chance.gauss(y, 0.25), float(spiral)))
    return points


class Network:
    """One layer of tanh units and a logistic output, trained by stochastic gradient descent."""

    def __init__(self, hidden: int, scale: float, chance: random.Random) -> None:
        # Each unit has weights for x and y, a bias, and the weight of its output.
        self.units = [[*(chance.gauss(0, scale) for _ in range(3)), 0.0] for _ in range(hidden)]
        self.bias = 0.0

    def forward(self, x: float, y: float) -> tuple[list[float], float]:
        """The units' activations, and the probability of the second spiral."""
        activations = [math.tanh(unit[0] * x + unit[1] * y + unit[2]) for unit in self.units]
        score = self.bias + sum(unit[3] * value for unit, value in zip(self.units, activations, strict=True))
        return activations, (1 + math.tanh(score / 2)) / 2

    def learn(self, point: Point, rate: float) -> None:
        x, y, spiral = point
        activations, probability = self.forward(x, y)
        step = rate * (spiral - probability)
        self.bias += step
        for unit, value in zip(self.units, activations, strict=True):
            inner_step = step * unit[3] * (1 - value * value)
            unit[0] += inner_step * x
            unit[1] += inner_step * y
            unit[2] += inner_step
            unit[3] += step * value

    def accuracy(self, points: list[Point]) -> float:
        return sum(round(self.forward(x, y)[1]) == spiral for x, y, spiral in points) / len(points)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, default=0.05, help="learning rate")
    parser.add_argument("--hidden", type=int, default=16, help="number of hidden units")
    parser.add_argument("--init_scale", type=float, default=1.0, help="spread of the first weights")
    parser.add_argument("--epochs", type=int, default=20)
    options = parser.parse_args()

    mebibytes = 16 * options.hidden
    if hold_gpu_memory(mebibytes):
        print(f"Holding {mebibytes} MiB on the GPU.")

    chance = random.Random(0)
    training, validation = make_spirals(400, chance), make_spirals(300, chance)
    network = Network(options.hidden, options.init_scale, chance)
    for epoch in range(1, options.epochs + 1):
        chance.shuffle(training)
        for point in training:
            network.learn(point, options.lr)
        print(f"epoch={epoch} val_acc={network.accuracy(validation):.3f}")


if __name__ == "__main__":
    main()
