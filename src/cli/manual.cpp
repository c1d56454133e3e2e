// The man page: share/manual.roff, filled in from the table of commands.

#include <algorithm>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/shipped.hpp"
#include "cli/submission.hpp"

namespace gpuherd::cli {
namespace {

/// `text` as roff that shows each character as it is typed, so that it can be pasted into a shell.
std::string roff_text(std::string_view text) {
  std::string roff = text.starts_with('.') ? R"(\&)" : "";
  for (const char letter : text) {
    switch (letter) {
      case '\\': roff += R"(\e)"; break;
      case '-': roff += R"(\-)"; break;
      case '\'': roff += R"(\(aq)"; break;
      case '`': roff += R"(\(ga)"; break;
      case '~': roff += R"(\(ti)"; break;
      default: roff += letter;
    }
  }
  return roff;
}

std::string roff_flag(const Flag& flag) { return strfmt(R"(\fB\-\-{}\fR)", roff_text(flag.name)); }

std::string roff_entries(const std::vector<Flag>& flags) {
  std::string roff;
  for (const Flag& flag : flags) {
    const std::string letter = flag.letter != 0 ? strfmt(R"(\fB\-{}\fR, )", flag.letter) : "";
    const std::string value = flag.value.empty() ? "" : strfmt(R"( \fI{}\fR)", roff_text(flag.value));
    roff += strfmt(".TP\n{}{}{}\n{}.\n", letter, roff_flag(flag), value, roff_text(flag.help));
  }
  return roff;
}

/// The job options have a section of their own, so a command that takes most of them only names them.
std::string roff_options(const Command& command) {
  const std::vector<Flag> job_options = with_job_flags();
  std::vector<Flag> own;
  std::vector<std::string> shared;
  for (const Flag& flag : command.flags) {
    const auto same = std::ranges::find(job_options, flag.name, &Flag::name);
    if (same != job_options.end() && same->help == flag.help) {
      shared.push_back(roff_flag(flag));
    } else {
      own.push_back(flag);
    }
  }
  if (shared.size() < job_options.size() / 2) return roff_entries(command.flags);
  const std::string named =
      shared.size() == job_options.size() ? "all the JOB OPTIONS" : "these JOB OPTIONS: " + listed(shared);
  return strfmt("It takes {}.\n{}", named, roff_entries(own));
}

std::string roff_commands() {
  std::string roff;
  for (const Command& command : all_commands()) {
    roff += strfmt(".SS gpuherd {} {}\n{}.\n{}.PP\nFor example:\n.RS 4\n.EX\n", command.name,
                   roff_text(command.usage), roff_text(command.summary), roff_options(command));
    for (const std::string_view example : command.examples) roff += roff_text(example) + '\n';
    roff += ".EE\n.RE\n";
  }
  return roff;
}

Result<int> print_manual(const Arguments& arguments) {
  std::string page(shipped::manual_template);
  const auto fill = [&](std::string_view mark, std::string_view roff) {
    page.replace(page.find(mark), mark.size(), roff);
  };
  fill("@VERSION@", version());
  fill("@COMMON_OPTIONS@\n", roff_entries(flags_of({})));
  fill("@COMMANDS@\n", roff_commands());
  fill("@JOB_OPTIONS@\n", roff_entries(with_job_flags()));
  return done(arguments.json() ? print_json({{"page", page}}) : print(page));
}

}  // namespace

Command manual_command() {
  return {.name = "manual",
          .usage = "[OPTIONS]",
          .summary = "Print the man page's source",
          .examples = {"gpuherd manual | man -l -"},
          .run = print_manual};
}

}  // namespace gpuherd::cli
