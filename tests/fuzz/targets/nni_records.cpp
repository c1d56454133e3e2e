#include "output/nni_records.hpp"

#include "base/json.hpp"
#include "fuzz/checks.hpp"
#include "fuzz/target.hpp"

namespace gpuherd::fuzz {
namespace {

constexpr std::size_t longest_nni_body = 999'998;

std::string nni_record(std::string_view body) {
  body = body.substr(0, longest_nni_body);
  return strfmt("ME{:06}{}\n", body.size() + 1, body);
}

void check_nni_file(std::string_view bytes) {
  output::NniReader whole("val_acc");
  whole.feed(bytes);
  const std::vector<output::Report> reports = whole.take_reports();
  check_reports(reports, {.name = "val_acc"});

  output::NniReader cut("val_acc");
  for (const std::string_view piece : pieces_of(bytes)) cut.feed(piece);
  GPUHERD_CHECK(same_reports(cut.take_reports(), reports));

  // No damage may cost a record that comes after it.
  cut.feed(nni_record(R"({"type": "FINAL", "value": "0.5"})"));
  const output::Report result{.values = {{"val_acc", 0.5}}, .final = true};
  GPUHERD_CHECK(same_reports(cut.take_reports(), {result}));
}

// Mutations would seldom keep a length or the quoting right, so these two supply them.
void check_nni_body(std::string_view body) { check_nni_file(nni_record(body)); }

void check_nni_value(std::string_view value) {
  check_nni_body(json_text({{"type", "PERIODICAL"}, {"value", value}}));
}

}  // namespace

Target nni_records() {
  return {{{"file", check_nni_file}, {"body", check_nni_body}, {"value", check_nni_value}}, 100'000};
}

}  // namespace gpuherd::fuzz
