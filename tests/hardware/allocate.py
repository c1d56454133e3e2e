"""A job for a real card: takes blocks of memory through one framework, and checks what it wrote in each.

It prints a line of JSON when it has opened the card and after each block, and lets any error end it.
"""

import argparse
import ctypes
import json
import os
import sys
import time
from pathlib import Path

# hold.py calls only NVIDIA's driver API, so it serves a real card too.
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "sim"))


def through_torch():
    import torch

    def take(count):
        block = torch.full((count // 4,), 7.0, device="cuda")
        assert block[-1024:].sum().item() == 7 * 1024
        return block

    first = take(4096)
    allocator = torch.cuda.get_allocator_backend()
    if allocator == "native" and any(segment["is_expandable"] for segment in torch.cuda.memory_snapshot()):
        allocator = "expandable"
    return take, {"total": torch.cuda.mem_get_info(first.device)[1], "allocator": allocator}


def through_jax():
    import jax
    import jax.numpy as jnp

    card = jax.devices("gpu")[0]

    def take(count):
        block = jnp.full((count // 4,), 7.0, dtype=jnp.float32).block_until_ready()
        assert block.devices() == {card} and float(block[-1]) == 7
        return block

    take(4096)
    return take, {"total": card.memory_stats()["bytes_limit"]}


def through_cupy():
    import cupy

    def take(count):
        block = cupy.full(count // 4, 7, dtype=cupy.float32)
        assert float(block[-1]) == 7
        return block

    take(4096)
    return take, {"total": cupy.cuda.runtime.memGetInfo()[1]}


def through_driver():
    import hold

    card = hold.Card()
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    assert ctypes.CDLL("libcuda.so.1").cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
    return card.allocate, {"total": total.value, "uuid": card.uuid}


FRAMEWORKS = {"torch": through_torch, "jax": through_jax, "cupy": through_cupy, "driver": through_driver}


def wait_for(path):
    while path and not os.path.exists(path):
        time.sleep(0.05)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("framework", choices=FRAMEWORKS)
    parser.add_argument("block", type=int, help="in bytes")
    parser.add_argument("--count", type=int, default=1)
    parser.add_argument("--churn", type=int, default=0, help="first take and drop a block so many times")
    parser.add_argument("--after", metavar="FILE", help="take no block until this exists")
    parser.add_argument("--until", metavar="FILE", help="hold them until this exists")
    options = parser.parse_args()

    take, facts = FRAMEWORKS[options.framework]()
    print(json.dumps(facts | {"held": 0}), flush=True)
    wait_for(options.after)
    for _ in range(options.churn):
        take(options.block)
    blocks = []
    while len(blocks) < options.count:
        blocks.append(take(options.block))
        print(json.dumps(facts | {"held": len(blocks) * options.block}), flush=True)
    wait_for(options.until)


if __name__ == "__main__":
    main()
