#!/usr/bin/env python3
"""A GPU job for tests: opens a card, takes memory, prints the card's UUID, and stays a while.

It is also a module: `card = hold.Card(); card.allocate(hold.size("6G")); card.work(0.1)`.
"""

import argparse
import ctypes
import os
import sys
import time

KERNEL = b".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry nothing() { ret; }\n"
STEP_SECONDS = 0.02


class CudaError(Exception):
    """A driver call failed. The message holds the driver's name for the error."""


def size(text: str) -> int:
    """The bytes in a size such as `6G` or `512M`."""
    shift = {"K": 10, "M": 20, "G": 30}.get(text[-1:].upper())
    return int(text) if shift is None else int(float(text[:-1]) * (1 << shift))


class Card:
    """A context on the device with CUDA's number `ordinal`."""

    def __init__(self, ordinal: int = 0) -> None:
        self._driver = ctypes.CDLL("libcuda.so.1")
        self._context, self._kernel, module = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
        device, uuid, whole = ctypes.c_int(), ctypes.create_string_buffer(16), ctypes.create_string_buffer(16)
        self._call("cuInit", 0)
        self._call("cuDeviceGet", ctypes.byref(device), ordinal)
        self._call("cuDeviceGetUuid", whole, device)
        self._call("cuDeviceGetUuid_v2", uuid, device)
        self._call("cuDevicePrimaryCtxRetain", ctypes.byref(self._context), device)
        self._call_here("cuModuleLoadData", ctypes.byref(module), KERNEL)
        self._call_here("cuModuleGetFunction", ctypes.byref(self._kernel), module, b"nothing")
        kind, digits = "GPU" if uuid.raw == whole.raw else "MIG", uuid.raw.hex()
        self.uuid = f"{kind}-{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"

    def allocate(self, count: int) -> int:
        """Takes `count` bytes, and returns their address."""
        address = ctypes.c_uint64()
        self._call_here("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(count))
        return address.value

    def free(self, address: int) -> None:
        self._call_here("cuMemFree_v2", ctypes.c_uint64(address))

    def work(self, seconds: float) -> None:
        """Uses this much of a simulated card's time, which takes longer while others use it too."""
        blocks = max(round(seconds * 1e6), 1)
        self._call_here("cuLaunchKernel", self._kernel, blocks, 1, 1, 1, 1, 1, 0, None, None, None)
        self._call_here("cuCtxSynchronize")

    def idle(self, seconds: float) -> None:
        """Waits, and then fails if the card was lost meanwhile."""
        time.sleep(seconds)
        self._call_here("cuCtxSynchronize")

    def _call_here(self, function: str, *arguments: object) -> None:
        self._call("cuCtxSetCurrent", self._context)
        self._call(function, *arguments)

    def _call(self, function: str, *arguments: object) -> None:
        if code := self._driver[function](*arguments):
            name = ctypes.c_char_p()
            self._driver.cuGetErrorName(code, ctypes.byref(name))
            raise CudaError(f"{function}: {name.value.decode() if name.value else code}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", type=size, nargs="?", default=0, help="memory beside the context, such as 6G")
    parser.add_argument("--device", type=int, action="append", help="CUDA's number for a card; repeatable")
    parser.add_argument("--after", metavar="FILE", help="open no card until this file exists")
    parser.add_argument("--seconds", type=float, default=0, help="stay this long")
    parser.add_argument("--until", metavar="FILE", help="stay until this file exists")
    parser.add_argument("--work", action="store_true", help="keep the card busy meanwhile")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    while options.after and not os.path.exists(options.after):
        time.sleep(STEP_SECONDS)

    cards = [Card(ordinal) for ordinal in options.device or [0]]
    for card in cards:
        if options.size:
            card.allocate(options.size)
        print(card.uuid, flush=True)

    deadline = time.monotonic() + options.seconds
    while time.monotonic() < deadline or (options.until and not os.path.exists(options.until)):
        for card in cards:
            (card.work if options.work else card.idle)(STEP_SECONDS)


if __name__ == "__main__":
    try:
        main()
    except CudaError as error:
        sys.exit(f"hold.py: {error}")
