#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"

namespace gpuherd::exec {

/// The two files of each allocation in `slurm/allocations`: `TOKEN.sbatch` and `TOKEN.out`.
///
/// The first is made before `sbatch` runs, and is its standard output. So a daemon that is killed meanwhile
/// still leaves the token, and mostly the answer too. The second is the allocation's own output.
class Receipts {
 public:
  explicit Receipts(const std::string& state_folder) : folder_(state_folder + "/slurm/allocations") {}

  /// It is locked for as long as `sbatch` has it open.
  Result<Fd> create(const std::string& token) const;
  [[nodiscard]] std::vector<std::string> tokens() const;
  /// Whether an `sbatch` may yet write to it. Where locks do not work, the answer is no.
  [[nodiscard]] bool is_being_written(const std::string& token) const;
  [[nodiscard]] std::string read(const std::string& token) const;

  [[nodiscard]] std::string output_path(const std::string& token) const;
  /// Its last lines as one, or nothing if no node has opened it.
  [[nodiscard]] std::optional<std::string> output(const std::string& token) const;

  void remove(const std::string& token) const;

 private:
  [[nodiscard]] std::string path(const std::string& token) const;

  std::string folder_;
};

}  // namespace gpuherd::exec
