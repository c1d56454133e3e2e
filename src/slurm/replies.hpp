#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/slurm_end.hpp"
#include "slurm/commands.hpp"

// What Slurm says back.

namespace gpuherd::slurm {

struct Reply {
  std::optional<int> code;  ///< Unset if the command was killed, or its end was not seen.
  std::string output;
  std::string errors;
};

/// Its errors on one line, or else how it ended.
std::string complaint_of(std::string_view command, const Reply& reply);

struct Submission {
  enum class Kind {
    accepted,
    refused,   ///< It would be again.
    deferred,  ///< It was not accepted, but may be later.
    unsure,    ///< The controller may have accepted it.
  };

  Kind kind = Kind::unsure;
  JobNumber number = 0;
  std::string words;
};

Submission read_sbatch(const Reply& reply);

/// One job, in `squeue` or `sacct`.
struct Line {
  enum class Stage { pending, running, completing, ended };

  JobNumber number = 0;
  Stage stage = Stage::running;
  core::SlurmEnd::State end = core::SlurmEnd::State::unknown;
  std::string comment;
  std::string reason;
};

/// Both skip what they cannot read, such as the arrays and comments of the account's other jobs.
std::vector<Line> read_squeue(std::string_view output);
std::vector<Line> read_sacct(std::string_view output);

}  // namespace gpuherd::slurm
