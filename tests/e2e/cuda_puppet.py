"""A CUDA program that evaluates each line of its input, and prints the result as JSON.

Its argument says how it finds the driver's functions: by `dlsym`, or as the CUDA runtime does, through
`cuGetProcAddress`, `cuGetProcAddress_v2`, or that with `per-thread` streams.
"""

import ctypes
import json
import os
import select
import sys
import threading
from ctypes import byref, c_int, c_size_t, c_uint, c_uint64, c_void_p

MIB = 1 << 20
DEVICE, HOST = 1, 2
FLOAT, LAYERED = 0x20, 1
VERSIONS = {"cuCtxCreate_v2": 3020, "cuCtxCreate_v3": 11040, "cuDevicePrimaryCtxRelease": 7000}

route = sys.argv[1]
driver = ctypes.CDLL("libcuda.so.1")


class Refused(Exception):
    pass


def callable_at(address):
    return ctypes.CFUNCTYPE(c_int)(address)


def look_up(name, version, flags=0, through=None):
    """The status and address that `cuGetProcAddress_v2` gives."""
    found, status = c_void_p(), c_int(-1)
    through = through or driver.cuGetProcAddress_v2
    assert through(name.encode(), byref(found), version, c_uint64(flags), byref(status)) == 0
    return status.value, found.value


def function(symbol):
    if route == "dlsym":
        return driver[symbol]
    # The runtime first asks for the call itself, and then uses what it got.
    first = look_up("cuGetProcAddress", 11030 if route == "cuGetProcAddress" else 12000)[1]
    flags = 2 if route == "per-thread" else 0
    version = VERSIONS.get(symbol, 13000)
    return callable_at(look_up(symbol.partition("_")[0], version, flags, callable_at(first))[1])


def call(symbol, *arguments):
    if code := function(symbol)(*(c_uint64(each) if isinstance(each, int) else each for each in arguments)):
        raise Refused({2: "out of memory"}.get(code, f"error {code}"))


def get(symbol, *arguments):
    """Calls a function whose first argument takes its result."""
    result = c_uint64()
    call(symbol, byref(result), *arguments)
    return result.value


def start(device=0):
    call("cuInit", 0)
    call("cuCtxSetCurrent", get("cuDevicePrimaryCtxRetain", device))


def info():
    """Free and total MiB."""
    free, total = c_size_t(), c_size_t()
    call("cuMemGetInfo_v2", byref(free), byref(total))
    return free.value / MIB, total.value / MIB


def properties(place, device):
    return (c_int * 32)(1, 0, place, device)


def plain(mib):
    return get("cuMemAlloc_v2", mib * MIB)


def managed(mib):
    return get("cuMemAllocManaged", mib * MIB, 1)


def pitched(mib):
    """Each row of 513 bytes is padded to 1,024."""
    return get("cuMemAllocPitch_v2", byref(c_size_t()), 513, mib * 1024, 4)


def physical(mib, place=DEVICE, device=0):
    return get("cuMemCreate", mib * MIB, properties(place, device), 0)


def mapped(*mibs):
    """The address of adjoining blocks, whose handles have been released."""
    first = address = get("cuMemAddressReserve", sum(mibs) * MIB, 0, 0, 0)
    for mib in mibs:
        handle = physical(mib)
        call("cuMemMap", address, mib * MIB, 0, handle, 0)
        call("cuMemRelease", handle)
        address += mib * MIB
    return first


def ordered(mib):
    return get("cuMemAllocAsync", mib * MIB, None)


def new_pool(place=DEVICE, device=0):
    return get("cuMemPoolCreate", properties(place, device))


def pooled(mib, pool=None):
    return get("cuMemAllocFromPoolAsync", mib * MIB, pool or new_pool(), None)


def hoard():
    """Has the default pool keep what is freed, as PyTorch does."""
    pool = get("cuDeviceGetDefaultMemPool", 0)
    call("cuMemPoolSetAttribute", pool, 4, byref(c_uint64(2**64 - 1)))
    return pool


def shape(extents, *rest):
    return bytes((c_size_t * len(extents))(*extents)) + bytes((c_uint * 4)(*rest))


def array(mib):
    return get("cuArrayCreate_v2", shape([1 << 16, mib], FLOAT, 4))


def array_3d(mib):
    return get("cuArray3DCreate_v2", shape([512, 512, mib], FLOAT, 1))


def mipmap(mib):
    """Layers of 1 MiB, each with a second level of a quarter of that."""
    return get("cuMipmappedArrayCreate", shape([512, 512, mib * 4 // 5], FLOAT, 1, LAYERED), 2)


def free(address):
    call("cuMemFree_v2", address)


def free_ordered(address):
    call("cuMemFreeAsync", address, None)
    call("cuStreamSynchronize", None)


def attempt(action):
    try:
        return action()
    except Refused as error:
        return str(error)


def fill(mib):
    """Allocates pieces until one is refused."""
    pieces = []
    while isinstance(piece := attempt(lambda: plain(mib)), int):
        pieces.append(piece)
    return pieces


def churn(rounds):
    start()
    for _ in range(rounds):
        for take, give in ((plain, free), (ordered, free_ordered)):
            if isinstance(address := attempt(lambda take=take: take(320)), int):
                give(address)


def in_threads(count, action):
    threads = [threading.Thread(target=action) for _ in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def in_child(action):
    """What `action` returns in a forked child, which then stays until our input ends."""
    reading, writing = os.pipe()
    if os.fork() == 0:
        try:
            os.write(writing, json.dumps(attempt(action)).encode())
            waiting = select.poll()
            waiting.register(0, 0)
            waiting.poll()
        finally:
            os._exit(0)
    os.close(writing)
    return json.loads(os.read(reading, 1000))


for line in sys.stdin:
    print(json.dumps(attempt(lambda line=line: eval(line, globals()))), flush=True)
