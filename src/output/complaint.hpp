#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpuherd::output {

/// A line that tells of trouble with memory or with the choice of a card.
struct Complaint {
  enum class Kind { gpu_memory, perhaps_gpu_memory, host_memory, shared_memory, wrong_device };

  Kind kind = Kind::gpu_memory;
  std::string line;  ///< Printable and clipped.

  bool operator==(const Complaint&) const = default;
};

/// What `line` complains of. Source code in a traceback and a shell's trace only quote a message, which
/// the line `before` helps to tell.
std::optional<Complaint::Kind> complaint_kind(std::string_view line, std::string_view before = {});

/// The last complaint in `lines`. One that is only perhaps about memory yields to any other.
std::optional<Complaint> last_complaint(std::string_view lines);

/// The last of `lines` that tells of a full GPU, or nothing. It runs at several gigabytes a second.
std::string_view last_gpu_oom(std::string_view lines);

/// Whether a shell or a launcher says in `lines` that its child died by SIGKILL.
bool tells_of_sigkill(std::string_view lines);

}  // namespace gpuherd::output
