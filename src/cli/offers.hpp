#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"

namespace gpuherd::cli {

/// Tells a script of share/completions what the word at the cursor could be. Each offer is printed at once,
/// as a line of fields between tabs. The shell keeps those that match what has been typed.
///
///     word  VALUE  DESCRIPTION    The whole word.
///     files                       A path.
///     command  N                  Part of another program's command line, of which N words come before it.
///
/// Scripts outlive upgrades, so a line may gain kinds but never changes. Only a daemon that runs is asked,
/// and whatever goes wrong gives no offer.
class Offers {
 public:
  /// States of jobs or sweeps, as the API spells them.
  using States = std::initializer_list<std::string_view>;

  /// `kept` is the start of the word, such as `--after=3,`. No offer repeats one of `taken`.
  explicit Offers(Arguments typed = {}, std::string kept = "", std::vector<std::string> taken = {});

  /// The command's flags and operands before the cursor.
  [[nodiscard]] const Arguments& typed() const { return typed_; }

  void word(std::string_view value, std::string_view description = "") const;
  void words(std::span<const std::string_view> values) const;
  void files() const;
  /// The operands are another program's command line.
  void command() const;

  /// Of the jobs that `gpuherd ls` shows, those in these states, or with none all. The latest come first.
  /// Here a waiting job that is held is `paused`.
  void jobs(States states = {}) const;
  void sweeps(States states = {}) const;
  void queues() const;
  /// The queues and cards that are drained, or those that are not.
  void drained(bool wanted) const;

 private:
  Arguments typed_;
  std::string kept_;
  std::vector<std::string> taken_;
};

// Completers that several commands share.

void offer_files(const Offers& offers);
void offer_jobs(const Offers& offers);
void offer_sweeps(const Offers& offers);
void offer_unfinished(const Offers& offers);
void offer_queues(const Offers& offers);
void offer_gpus(const Offers& offers);
void offer_vram(const Offers& offers);

template <const auto& Words>
void offer_words(const Offers& offers) {
  offers.words(Words);
}

}  // namespace gpuherd::cli
