#include <cmath>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "fuzz/checks.hpp"
#include "fuzz/target.hpp"

namespace gpuherd::fuzz {
namespace {

void check_size(std::string_view text) {
  const Result<Bytes> size = parse_bytes(text);
  if (!accepted(size)) return;
  GPUHERD_CHECK(*size >= Bytes{} && *size <= max_bytes);
  GPUHERD_CHECK(*parse_bytes(strfmt("{}B", size->count)) == *size);
  // People are shown one decimal.
  GPUHERD_CHECK(std::abs(real(*parse_bytes(to_string(*size)) - *size)) <= real(*size) / 19);
}

void check_duration(std::string_view text) {
  const Result<Duration> duration = parse_duration(text);
  if (!accepted(duration)) return;
  GPUHERD_CHECK(*duration >= 0s && *duration <= max_duration);
  GPUHERD_CHECK(*parse_duration(duration_text(*duration)) == *duration);
}

void check_time(std::string_view text) {
  const std::optional<Time> time = parse_time(text);
  if (!time || !text.ends_with('Z')) return;
  GPUHERD_CHECK(time_text(*time).starts_with(text.substr(0, text.size() - 1).substr(0, 26)));
  GPUHERD_CHECK(parse_time(time_text(*time)) == time);
}

void check_number(std::string_view text) {
  const std::optional<double> number = parse_real(text);
  if (number && !std::isnan(*number)) GPUHERD_CHECK(parse_real(real_text(*number)) == number);
  if (const auto integer = parse_integer(text)) GPUHERD_CHECK(number == static_cast<double>(*integer));
}

}  // namespace

Target sizes_and_times() {
  return {
      {{"size", check_size}, {"duration", check_duration}, {"time", check_time}, {"number", check_number}},
      20'000};
}

}  // namespace gpuherd::fuzz
