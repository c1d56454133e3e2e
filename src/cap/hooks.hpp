#pragma once

#include "cap/cuda.hpp"

// The driver's functions that the cap stands in for.

namespace gpuherd::cap {

#pragma GCC visibility push(default)
extern "C" {

// resolution.cpp
Code cuGetProcAddress(const char* name, void** function, int version, std::uint64_t flags);
Code cuGetProcAddress_v2(const char* name, void** function, int version, std::uint64_t flags, int* status);

// contexts.cpp
Code cuDevicePrimaryCtxRetain(Handle* context, Device device);
Code cuDevicePrimaryCtxRelease(Device device);
Code cuDevicePrimaryCtxRelease_v2(Device device);
Code cuDevicePrimaryCtxReset(Device device);
Code cuDevicePrimaryCtxReset_v2(Device device);
Code cuCtxCreate_v2(Handle* context, unsigned flags, Device device);
Code cuCtxCreate_v3(Handle* context, void* affinities, int count, unsigned flags, Device device);
Code cuCtxCreate_v4(Handle* context, void* parameters, unsigned flags, Device device);
Code cuCtxDestroy_v2(Handle context);

// allocations.cpp
Code cuMemAlloc_v2(Address* address, std::size_t bytes);
Code cuMemAllocManaged(Address* address, std::size_t bytes, unsigned flags);
Code cuMemAllocPitch_v2(Address* address, std::size_t* pitch, std::size_t width, std::size_t height,
                        unsigned element_bytes);
Code cuMemFree_v2(Address address);
Code cuMemFreeAsync(Address address, Handle stream);
Code cuMemFreeAsync_ptsz(Address address, Handle stream);
Code cuArrayCreate_v2(Handle* array, const ArrayShape* shape);
Code cuArray3DCreate_v2(Handle* array, const ArrayShape3D* shape);
Code cuArrayDestroy(Handle array);
Code cuMipmappedArrayCreate(Handle* array, const ArrayShape3D* shape, unsigned levels);
Code cuMipmappedArrayDestroy(Handle array);

// virtual_memory.cpp
Code cuMemCreate(Handle* handle, std::size_t bytes, const MemoryProperties* properties, std::uint64_t flags);
Code cuMemRetainAllocationHandle(Handle* handle, Address address);
Code cuMemRelease(Handle handle);
Code cuMemMap(Address address, std::size_t bytes, std::size_t offset, Handle handle, std::uint64_t flags);
Code cuMemUnmap(Address address, std::size_t bytes);

// pools.cpp
Code cuMemAllocAsync(Address* address, std::size_t bytes, Handle stream);
Code cuMemAllocAsync_ptsz(Address* address, std::size_t bytes, Handle stream);
Code cuMemAllocFromPoolAsync(Address* address, std::size_t bytes, Handle pool, Handle stream);
Code cuMemAllocFromPoolAsync_ptsz(Address* address, std::size_t bytes, Handle pool, Handle stream);
Code cuMemPoolCreate(Handle* pool, const MemoryProperties* properties);
Code cuMemPoolTrimTo(Handle pool, std::size_t bytes);
Code cuMemPoolDestroy(Handle pool);

// reporting.cpp
Code cuMemGetInfo_v2(std::size_t* free, std::size_t* total);
Code cuDeviceTotalMem_v2(std::size_t* total, Device device);

}  // extern "C"
#pragma GCC visibility pop

}  // namespace gpuherd::cap
