#pragma once

#include "base/result.hpp"

namespace gpuherd {

/// System calls that old headers lack. New calls have one number on x86, Arm, POWER and RISC-V.
namespace system_call {
constexpr long pidfd_send_signal = 424;
constexpr long pidfd_open = 434;
constexpr long close_range = 436;
}  // namespace system_call

/// Fails, and says what to do, if this kernel cannot run jobs.
Status require_kernel();

}  // namespace gpuherd
