#include <gmock/gmock.h>

#include "output/complaint.hpp"
#include "output/support.hpp"

namespace gpuherd::output {
namespace {

using Kind = Complaint::Kind;

const std::string oom = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.\n";
const std::string traceback =
    "Traceback (most recent call last):\n  File \"train.py\", line 9, in <module>\n    main()\n";
const std::string other_error = traceback + "ValueError: no such column\n";

std::optional<Kind> ending_of(std::string_view output) {
  const std::optional<Complaint> complaint = scanned(output).complaint();
  return complaint ? std::optional(complaint->kind) : std::nullopt;
}

std::string frame(int done) { return strfmt("\r {}%|##  | {}/100 [00:01<00:03, 9.5it/s]", done, done); }

TEST(Complaints, EveryFrameworksFullGpuIsKnown) {
  for (const std::string line : {
           "RuntimeError: CUDA out of memory. Tried to allocate 20.00 MiB",
           "RuntimeError: CUDA error: out of memory",
           "[rank3]: RuntimeError: HIP out of memory.",
           "torch.OutOfMemoryError: Allocation on device",
           "OOM when allocating tensor with shape[8,3] on /job:localhost/device:GPU:0 by allocator GPU_0_bfc",
           "XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 800 bytes.",
           "cupy.cuda.memory.OutOfMemoryError: Out of memory allocating 8,000 bytes",
           "ValueError: Free memory on device is less than desired GPU memory utilization (0.9, 21 GiB).",
           "ValueError: No available memory for the cache blocks.",
           "[2026-01-01 10:00:00] Error: CUDA error 2 'out of memory' - device.cu:38",
           "CUDA Error 2: out of memory",
           "allocating 4096.00 MiB on device 0: cudaMalloc failed: out of memory",
           "cuMemAlloc failed: CUDA_ERROR_OUT_OF_MEMORY",
           "what():  std::bad_alloc: cudaErrorMemoryAllocation",
           "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
           "cusolver error: CUSOLVER_STATUS_ALLOC_FAILED",
           "cuFFT error: CUFFT_ALLOC_FAILED",
           "cuDNN error: CUDNN_STATUS_ALLOC_FAILED",
           "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
           "NCCL WARN Failed to CUDA calloc 10485760 bytes",
       }) {
    EXPECT_EQ(ending_of(line), Kind::gpu_memory) << line;
    EXPECT_TRUE(scanned(line).met_gpu_oom()) << line;
  }
}

TEST(Complaints, LookAlikesAreNotAFullGpu) {
  const std::vector<std::pair<std::string, std::optional<Kind>>> cases{
      {"Allocator (GPU_0_bfc) ran out of memory trying to allocate 2GiB. The caller indicates that this is "
       "not a failure",
       std::nullopt},
      {"OOM when allocating tensor with shape[8] on /job:localhost/device:CPU:0 by allocator cpu",
       Kind::host_memory},
      {"OOM when allocating tensor with shape[8] on /device:GPU:0 by allocator gpu_host_bfc",
       Kind::host_memory},
      {"RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes",
       Kind::host_memory},
      {"  what():  std::bad_alloc", Kind::host_memory},
      {"CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED", Kind::host_memory},
      {"ray.exceptions.OutOfMemoryError: Task was killed due to the node running low on memory.",
       Kind::host_memory},
      {"Exception in thread \"main\" java.lang.OutOfMemoryError: Java heap space", Kind::host_memory},
      {"MemoryError", Kind::host_memory},
      {"ERROR: Unexpected bus error. This might be caused by insufficient shared memory (shm).",
       Kind::shared_memory},
      {"OutOfResources: out of resource: shared memory, Required: 131072", std::nullopt},
      {"RuntimeError: CUDA error: too many resources requested for launch", std::nullopt},
      {"RuntimeError: CUDA error: an illegal memory access was encountered", std::nullopt},
      {"RuntimeError: CUDA error: device-side assert triggered", std::nullopt},
      {"RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable", std::nullopt},
      {"RuntimeError: CUDA error: invalid device ordinal", Kind::wrong_device},
      {"AssertionError: Invalid device id", Kind::wrong_device},
      {"RuntimeError: no CUDA-capable device is detected", Kind::wrong_device},
      {"failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected", std::nullopt},
      {"RuntimeError: NVML_SUCCESS == r INTERNAL ASSERT FAILED at", Kind::perhaps_gpu_memory},
      {"RuntimeError: cuDNN error: CUDNN_STATUS_INTERNAL_ERROR", Kind::perhaps_gpu_memory},
      {"RuntimeError: GET was unable to find an engine to execute this computation",
       Kind::perhaps_gpu_memory},
      {"AssertionError: Error in memory profiling.", Kind::perhaps_gpu_memory},
      {"+ grep 'CUDA out of memory' log", std::nullopt},
      {"  File \"a.py\", line 3, in f\n    if 'CUDA out of memory' in e:\nTypeError: not iterable",
       std::nullopt},
  };
  for (const auto& [text, kind] : cases) {
    EXPECT_EQ(ending_of(text), kind) << text;
    EXPECT_FALSE(scanned(text).met_gpu_oom()) << text;
  }
}

TEST(Complaints, OutlastWhatLaunchersAndWrappersAdd) {
  const std::string death = "step=1 loss=0.5\n" + frame(1) + frame(2) + "\n" + traceback + oom;
  for (const std::string& aftermath : std::vector<std::string>{
           "For debugging consider passing CUDA_LAUNCH_BLOCKING=1\n",
           "E0101 10:00:00.5 api.py:869] failed (exitcode: 1) local_rank: 0 (pid: 77) of binary: python\n" +
               traceback + "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:\n" +
               repeated("[1]:\n  time      : 2026-01-01_10:00:00\n  rank      : 1 (local_rank: 1)\n"
                        "  exitcode  : 1 (pid: 78)\n",
                        8),
           "ray.exceptions.RayTaskError(OutOfMemoryError): ray::Trainer.train() (pid=7, ip=10.0.0.1)\n"
           "Trial errored after 0 iterations. Total running time: 4s\n" +
               traceback + "ray.tune.error.TuneError: ('Trials did not complete', [t_0])\n",
           "['train.py', '--lr=0.001', '--gradient_accumulation_steps=4'] exits with return code = 1\n",
           "wandb: Run summary:\nwandb: loss: 0.5\n",
           "exit code: 1\nelapsed: 12.5\ncopying results\ndone\n",
           frame(3) + "\n",
           "\nDuring handling of the above exception, another exception occurred:\n\n" + other_error,
           "\nThe above exception was the direct cause of the following exception:\n\n" + other_error,
           "RuntimeError: cuDNN error: CUDNN_STATUS_INTERNAL_ERROR\n",
           repeated("frame #4: c10::cuda::CUDACachingAllocator::malloc in libc10_cuda.so\n", 10'000),
       }) {
    const std::optional<Complaint> complaint = scanned(death + aftermath).complaint();
    EXPECT_EQ(complaint, (Complaint{Kind::gpu_memory, oom.substr(0, oom.size() - 1)}))
        << aftermath.substr(0, 200);
  }
}

TEST(Complaints, OneThatTheJobGotOverIsOnlyRemembered) {
  for (const std::string& sequel : std::vector<std::string>{
           "loss=0.5\n",
           "epoch 2 reward=0.5\n",
           "reward=0.5\nreward=0.7\n",
           "reward=0.5\n" + other_error,
           frame(0) + frame(1) + frame(2) + "\n" + other_error,
           repeated("step=1 loss=0.5\n", 50'000) + other_error,
       }) {
    const Scanner scanner = scanned(oom + sequel);
    EXPECT_EQ(scanner.complaint(), std::nullopt) << sequel.substr(0, 200);
    EXPECT_TRUE(scanner.met_gpu_oom());
    EXPECT_EQ(ending_of(oom + sequel + oom), Kind::gpu_memory);
  }
}

TEST(Complaints, AreFoundAgainstABarAndAtAnyOffset) {
  EXPECT_EQ(ending_of(frame(1) + frame(2) + frame(3) + oom), Kind::gpu_memory);
  for (int indent = 0; indent < 300; ++indent) {
    const std::string text = repeated("-", indent) + "\nCUFFT_ALLOC_FAILED\n" + repeated("-", 300 - indent);
    EXPECT_EQ(last_gpu_oom(text), "CUFFT_ALLOC_FAILED") << indent;
  }
}

TEST(Complaints, AWorkersDeathBySigkillIsHeardOfFromItsParent) {
  EXPECT_TRUE(
      scanned("RuntimeError: DataLoader worker (pid 7) is killed by signal: Killed.").tells_of_sigkill());
  EXPECT_TRUE(scanned("run.sh: line 3:  77 Killed                  python train.py").tells_of_sigkill());
  EXPECT_FALSE(scanned("Killed 3 enemies\n" + other_error).tells_of_sigkill());
}

}  // namespace
}  // namespace gpuherd::output
