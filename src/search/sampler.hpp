#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "search/config.hpp"

namespace gpuherd::search {

/// Proposes the trials of one sweep, and never the same point twice. A proposal depends only on the
/// config, the trial's number and the trials known so far, so a sampler that is rebuilt with `recall`
/// and `tell` goes on exactly as the first one would have.
class Sampler {
 public:
  virtual ~Sampler() = default;

  /// The parameters of trial `number` (from 0) as the text of a JSON object, with the space's order of
  /// keys and its integers and floats. The trial then counts as running. Nothing once the space is
  /// exhausted. A number that is known already gives the same parameters again.
  virtual std::optional<std::string> ask(int number) = 0;

  /// Learns of a trial that was drawn earlier, as before a restart. It counts as running. A known
  /// number is left as it is, and parameters from outside the space teach it nothing.
  virtual void recall(int number, std::string_view params) = 0;

  /// Learns how a known trial ended. Lower is better, and nothing means that it failed or was
  /// cancelled. After a retry it may be called again, and the last call stands.
  virtual void tell(int number, std::optional<double> loss) = 0;
};

/// `config` must pass `check_config`.
std::unique_ptr<Sampler> make_sampler(const Config& config);

}  // namespace gpuherd::search
