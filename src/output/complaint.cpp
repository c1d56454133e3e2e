#include "output/complaint.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "base/text.hpp"
#include "output/diagnostics.hpp"
#include "output/recent_lines.hpp"
#include "output/syntax.hpp"

namespace gpuherd::output {
namespace {

using namespace std::string_view_literals;
using Kind = Complaint::Kind;

/// Each holds "memory" or "alloc" in some case, on which `last_gpu_oom` relies.
constexpr std::array gpu_phrases{
    "CUDA out of memory"sv,                        // PyTorch
    "CUDA error: out of memory"sv,                 //
    "HIP out of memory"sv,                         //
    "torch.OutOfMemoryError"sv,                    //
    "torch.cuda.OutOfMemoryError"sv,               //
    "OOM when allocating"sv,                       // TensorFlow
    "RESOURCE_EXHAUSTED: Out of memory"sv,         // JAX
    "Out of memory allocating"sv,                  // CuPy
    "less than desired GPU memory utilization"sv,  // vLLM
    "No available memory for the cache blocks"sv,  //
    "CUDA error 2 'out of memory'"sv,              // Marian
    "CUDA Error 2: out of memory"sv,               //
    "cudaMalloc failed: out of memory"sv,          // llama.cpp
    "CUDA_ERROR_OUT_OF_MEMORY"sv,                  // CUDA and its libraries
    "cudaErrorMemoryAllocation"sv,
    "CUBLAS_STATUS_ALLOC_FAILED"sv,
    "CUSOLVER_STATUS_ALLOC_FAILED"sv,
    "CUSPARSE_STATUS_ALLOC_FAILED"sv,
    "CUFFT_ALLOC_FAILED"sv,
    "CUDNN_STATUS_ALLOC_FAILED"sv,
    "DEVICE_ALLOCATION_FAILED"sv,
    "Failed to CUDA calloc"sv,
};

/// TensorFlow and XLA word a failure on the host as they do one on a GPU, but for these.
constexpr std::array host_allocators{
    "device:CPU:"sv, "allocator cpu"sv, "allocator mklcpu"sv, "_host_bfc"sv, "bytes on host"sv,
};

constexpr std::array host_phrases{
    "DefaultCPUAllocator: can't allocate memory"sv,
    "DefaultCPUAllocator: not enough memory"sv,
    "std::bad_alloc"sv,
    "HOST_ALLOCATION_FAILED"sv,
    "running low on memory"sv,
    "ray.exceptions.OutOfMemoryError"sv,
    "java.lang.OutOfMemoryError"sv,
    "_ArrayMemoryError"sv,
    "[Errno 12] Cannot allocate memory"sv,
};

constexpr std::array device_phrases{
    "invalid device ordinal"sv,    "Invalid device id"sv,
    "CUDA_ERROR_INVALID_DEVICE"sv, "but torch.cuda.device_count() is"sv,
    "no CUDA-capable device"sv,    "No CUDA GPUs are available"sv,
    "CUDA_ERROR_NO_DEVICE"sv,
};

constexpr std::array doubtful_phrases{
    "NVML_SUCCESS == r INTERNAL ASSERT FAILED"sv,
    "CUDNN_STATUS_INTERNAL_ERROR"sv,
    "unable to find an engine"sv,
    "Error in memory profiling"sv,
};

/// Warnings after which TensorFlow carries on.
constexpr std::array harmless_phrases{"is not a failure"sv, "failed call to cuInit"sv};

bool contains_any(std::string_view line, const auto& phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return contains(line, phrase); });
}

std::optional<Kind> kind_by_phrase(std::string_view line) {
  if (contains_any(line, gpu_phrases))
    return contains_any(line, host_allocators) ? Kind::host_memory : Kind::gpu_memory;
  if (contains_any(line, host_phrases) || leading_type(line) == "MemoryError") return Kind::host_memory;
  if (contains(line, "insufficient shared memory (shm)")) return Kind::shared_memory;
  if (contains_any(line, device_phrases)) return Kind::wrong_device;
  if (contains_any(line, doubtful_phrases)) return Kind::perhaps_gpu_memory;
  return std::nullopt;
}

/// Whether "emor" or "lloc" starts at `at`, in any case. It has no branch, so that a loop of it is
/// vectorised.
unsigned char starts_clue(const char* at) {
  const auto is = [at](int index, char letter) -> unsigned char {
    return static_cast<char>(at[index] | 0x20) == letter;
  };
  return is(2, 'o') & ((is(0, 'e') & is(1, 'm') & is(3, 'r')) | (is(0, 'l') & is(1, 'l') & is(3, 'c')));
}

std::size_t find_clue(std::string_view text, std::size_t from) {
  constexpr std::size_t clue_bytes = 4;
  constexpr std::size_t block_bytes = 128;
  for (; from + block_bytes + clue_bytes <= text.size(); from += block_bytes) {
    unsigned char found = 0;
    for (std::size_t at = 0; at < block_bytes; ++at) found |= starts_clue(text.data() + from + at);
    if (found != 0) break;
  }
  for (; from + clue_bytes <= text.size(); ++from) {
    if (starts_clue(text.data() + from) != 0) return from;
  }
  return std::string_view::npos;
}

/// The line of `lines` that holds the byte `at`, or that it ends.
std::string_view line_at(std::string_view lines, std::size_t at) {
  lines.remove_prefix(lines.substr(0, at).rfind('\n') + 1);
  return lines.substr(0, lines.find('\n'));
}

}  // namespace

std::optional<Kind> complaint_kind(std::string_view line, std::string_view before) {
  line = without_rank(line);
  const std::optional<Kind> kind = kind_by_phrase(line);
  if (!kind || contains_any(line, harmless_phrases)) return std::nullopt;
  const bool source = line.starts_with("    ") && is_stack_frame(without_rank(before));
  return source || line.starts_with("+ ") ? std::nullopt : kind;
}

std::optional<Complaint> last_complaint(std::string_view lines) {
  std::optional<Complaint> last;
  std::string_view before;
  for_each_line(lines, [&](std::string_view line) {
    const std::optional<Kind> kind = complaint_kind(line, std::exchange(before, line));
    if (!kind || (kind == Kind::perhaps_gpu_memory && last && last->kind != kind)) return;
    last = Complaint{*kind, quoted_line(without_rank(line))};
  });
  return last;
}

std::string_view last_gpu_oom(std::string_view lines) {
  std::string_view last;
  for (std::size_t at = find_clue(lines, 0); at != std::string_view::npos;) {
    const std::string_view line = line_at(lines, at);
    const auto start = static_cast<std::size_t>(line.data() - lines.data());
    if (complaint_kind(line, start == 0 ? "" : line_at(lines, start - 1)) == Kind::gpu_memory) last = line;
    at = find_clue(lines, start + line.size());
  }
  return last;
}

bool tells_of_sigkill(std::string_view lines) {
  constexpr std::array phrases{"killed by signal: Killed"sv, "SIGKILL"sv, " Killed  "sv};
  bool told = false;
  for_each_line(lines, [&](std::string_view line) {
    told = told || trim(line) == "Killed" || contains_any(line, phrases);
  });
  return told;
}

}  // namespace gpuherd::output
