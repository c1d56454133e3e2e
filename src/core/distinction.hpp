#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

// Tells jobs of one name apart by what they were given.

namespace gpuherd::core {

/// A distinction has at most this many terms, each cut to about this size.
constexpr std::size_t max_terms_shown = 4;
constexpr std::size_t max_term_bytes = 40;
/// Later terms of a job are not compared.
constexpr std::size_t max_terms = 256;

struct Namesake {
  std::string name;
  std::vector<std::string> terms;  ///< Such as `--lr 0.01` or `lr=0.01`.
};

/// A command's arguments, or those of the line that it hands to a shell, each flag with its value.
std::vector<std::string> terms_of(const std::vector<std::string>& command);

/// For each job, the rarest of its terms that some job of its name lacks, in its own order. Empty for one
/// that has none.
std::vector<std::string> distinctions(std::span<const Namesake> jobs);

}  // namespace gpuherd::core
