#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "search/config.hpp"
#include "search/feedback.hpp"

namespace gpuherd::search {

struct Proposal {
  std::string params;  ///< A JSON object, with the space's order of keys and its integers and floats.
  /// What the sampler must be told again, beside the parameters, to know this trial's place in its plan.
  /// It is stored, so later versions must go on reading it. Most methods leave it empty.
  std::string memo;

  bool operator==(const Proposal&) const = default;
};

/// The next trial depends on some that are running.
struct NotYet {
  bool operator==(const NotYet&) const = default;
};

struct Exhausted {
  std::int64_t skipped = 0;  ///< The points that were never tried, because they cannot fit.
  bool counted_all = true;   ///< If not, there are at least that many.

  bool operator==(const Exhausted&) const = default;
};

using Answer = std::variant<Proposal, NotYet, Exhausted>;

/// Proposes the trials of one sweep, and never the same parameters twice. An answer depends only on the
/// config, the trial's number and the trials known so far, so a sampler that is rebuilt with `recall`
/// and `tell` goes on exactly as the first one would have.
class Sampler {
 public:
  virtual ~Sampler() = default;

  /// Trial `number`, from 0, which then counts as running. A known number gives the same proposal again.
  virtual Answer ask(int number) = 0;

  /// Learns of a trial that was drawn earlier, as before a restart or a change of the space. It counts as
  /// running. A known number is left as it is.
  virtual void recall(int number, const Proposal& proposal) = 0;

  /// Learns how a known trial ended. After a retry it may be called again, and the last call stands.
  virtual void tell(int number, const Feedback& feedback) = 0;

  /// Learns of another sweep's trial, whose space may have been different. It comes before all else.
  virtual void inherit(std::string_view params, const Feedback& feedback) = 0;
};

/// Whether a trial with these parameters is sure not to fit. The answer may change as trials end.
using Veto = std::function<bool(std::string_view params)>;

/// `config` must pass `check_config`.
std::unique_ptr<Sampler> make_sampler(const Config& config, Veto cannot_fit = {});

}  // namespace gpuherd::search
