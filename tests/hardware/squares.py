"""A job for a real card: computes squares in a kernel, reports where, and holds memory until cancelled."""

import ctypes
import json
import os
import signal
import sys
import uuid

HELD_BYTES = 512 << 20
THREADS = 256

# out[i] = i * i. The driver compiles this itself, so no CUDA toolkit is needed.
KERNEL = b"""
.version 6.0
.target sm_50
.address_size 64
.visible .entry squares(.param .u64 out) {
  .reg .u32 i, square;
  .reg .u64 base, place;
  ld.param.u64 base, [out];
  cvta.to.global.u64 base, base;
  mov.u32 i, %tid.x;
  mul.lo.u32 square, i, i;
  mad.wide.u32 place, i, 4, base;
  st.global.u32 [place], square;
  ret;
}
"""


def main():
    driver = ctypes.CDLL("libcuda.so.1")

    def call(function, *arguments):
        if code := driver[function](*arguments):
            sys.exit(f"{function} failed with CUDA error {code}")

    count, device, identity = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(16)
    call("cuInit", 0)
    call("cuDeviceGetCount", ctypes.byref(count))
    call("cuDeviceGet", ctypes.byref(device), 0)
    call("cuDeviceGetUuid", identity, device)

    context, module, kernel = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", ctypes.byref(module), KERNEL)
    call("cuModuleGetFunction", ctypes.byref(kernel), module, b"squares")

    address, squares = ctypes.c_uint64(), (ctypes.c_uint32 * THREADS)()
    call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(HELD_BYTES))
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(address))
    call("cuLaunchKernel", kernel, 1, 1, 1, THREADS, 1, 1, 0, None, arguments, None)
    call("cuMemcpyDtoH_v2", squares, address, ctypes.c_size_t(ctypes.sizeof(squares)))

    report = {
        "pid": os.getpid(),
        "uuid": f"GPU-{uuid.UUID(bytes=identity.raw)}",
        "visible_cards": count.value,
        "held_bytes": HELD_BYTES,
        "correct": list(squares) == [i * i for i in range(THREADS)],
    }
    print(json.dumps(report), flush=True)
    signal.pause()


if __name__ == "__main__":
    main()
