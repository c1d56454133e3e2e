#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/format.hpp"
#include "output/report.hpp"
#include "output/scanner.hpp"

namespace gpuherd::output {

/// `loss=0.5 acc=nan`. Text compares NaN as equal to itself, and reads well in a failure.
inline std::string text_of(const std::vector<Value>& values) {
  std::string text;
  for (const Value& value : values)
    text += strfmt("{}{}={}", text.empty() ? "" : " ", value.name, value.number);
  return text;
}

/// `loss=0.5 @3; final acc=0.9`, where 3 is a step.
inline std::string text_of(const std::vector<Report>& reports) {
  std::string text;
  for (const Report& report : reports) {
    text += strfmt("{}{}{}", text.empty() ? "" : "; ", report.final ? "final " : "", text_of(report.values));
    if (report.step) text += strfmt(" @{}", *report.step);
  }
  return text;
}

/// `12/43 loss=0.5`, with `?` for what is unknown.
inline std::string text_of(const std::optional<Progress>& progress) {
  if (!progress) return "none";
  const auto count = [](const auto& number) { return number ? std::to_string(*number) : "?"; };
  return strfmt("{}/{}{}{}", count(progress->done), count(progress->total),
                progress->values.empty() ? "" : " ", text_of(progress->values));
}

/// A scanner that has read all of `output`.
inline Scanner scanned(std::string_view output, const Objective& objective = {}) {
  Scanner scanner(objective);
  scanner.feed(output);
  scanner.finish();
  return scanner;
}

inline std::string reports(std::string_view output, const Objective& objective = {}) {
  return text_of(scanned(output, objective).take_reports());
}

inline std::string reports(std::string_view output, const char* declared) {
  return reports(output, Objective{.name = declared});
}

/// The progress of a job that has written `output` and is still running.
inline std::string progress(std::string_view output, const char* declared = "") {
  Scanner scanner({.name = declared});
  scanner.feed(output);
  return text_of(scanner.take_progress());
}

inline std::string repeated(std::string_view piece, int times) {
  std::string text;
  for (int count = 0; count < times; ++count) text += piece;
  return text;
}

}  // namespace gpuherd::output
