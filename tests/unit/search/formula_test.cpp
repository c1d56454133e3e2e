#include "search/space/formula.hpp"

#include <map>

#include <gmock/gmock.h>

#include "base/text.hpp"

namespace gpuherd::search {
namespace {

using testing::HasSubstr;

/// The result as Python prints it, `none` if there is none, or the fault.
std::string result_of(const std::string& text, const std::map<std::string, Number>& values = {}) {
  const Result<Formula> formula = Formula::parse(text);
  if (!formula) return formula.error().message;
  std::vector<Number> inputs;
  for (const std::string& name : formula->names()) inputs.push_back(values.at(name));
  const std::optional<Number> result = formula->evaluate(inputs);
  if (!result) return "none";
  return result->integer ? strfmt("{:.0f}", result->value) : real_text(result->value);
}

void expect_results(std::initializer_list<std::pair<const char*, const char*>> cases) {
  for (const auto& [text, result] : cases) EXPECT_EQ(result_of(text), result) << text;
}

TEST(Formula, BindsOperatorsAsPythonDoes) {
  expect_results({{"1 + 2 * 3", "7"},
                  {"(1 + 2) * 3", "9"},
                  {"10 - 4 - 3", "3"},
                  {"2 ** 3 ** 2", "512"},
                  {"-2 ** 2", "-4"},
                  {"-2 ** -1", "-0.5"},
                  {"2 * 3 ** 2", "18"},
                  {"100 // 7 * 7 % 5", "3"},
                  {"--+3", "3"}});
}

TEST(Formula, KeepsIntegersWholeAndFloatsNot) {
  expect_results({{"4 / 2", "2.0"},
                  {"7 // 2", "3"},
                  {"7.0 // 2", "3.0"},
                  {"1e3", "1000.0"},
                  {".5 + 5.", "5.5"},
                  {"0 * -1", "0"},
                  {"3 ** 33", "5559060566555523"},
                  {"min(2, 2.0)", "2"},
                  {"max(1, 2.5, 2)", "2.5"},
                  {"int(-2.7)", "-2"},
                  {"floor(-2.5)", "-3"},
                  {"ceil(-0.5)", "0"},
                  {"float(3)", "3.0"},
                  {"abs(-3)", "3"},
                  {"sqrt(16)", "4.0"},
                  {"log(8, 2)", "3.0"},
                  {"exp(0)", "1.0"}});
}

TEST(Formula, DividesTowardsMinusInfinityAndRoundsTiesToEven) {
  expect_results({{"-7 // 2", "-4"},
                  {"7 // -2", "-4"},
                  {"-7 % 3", "2"},
                  {"7 % -3", "-2"},
                  {"1 // 0.1", "9.0"},
                  {"round(2.5)", "2"},
                  {"round(3.5)", "4"},
                  {"round(2.675, 2)", "2.67"},
                  {"round(250, -2)", "200"}});
}

TEST(Formula, HasNoResultWherePythonRaisesOrAnIntegerIsNotExact) {
  for (const char* text :
       {"1 / 0", "1 // 0", "1 % 0", "0 ** -1", "min(1, 1 / 0)", "sqrt(-1)", "log(0)", "log(2, 0)",
        "log(2, 1)", "exp(1000)", "(-8) ** 0.5", "2 ** 53", "9 ** 9 ** 9", "int(1e300)", "round(1, 0.5)"}) {
    EXPECT_EQ(result_of(text), "none") << text;
  }
}

TEST(Formula, ReadsPlainDottedAndQuotedNames) {
  EXPECT_EQ(
      result_of("n*n - model.width-`batch-size` + max",
                {{"n", {5, true}}, {"model.width", {2, true}}, {"batch-size", {0.5}}, {"max", {1, true}}}),
      "23.5");
}

TEST(Formula, NamesWhatIsWrongWithIt) {
  for (const auto& [text, fault] :
       std::map<std::string, const char*>{{"", "ends too soon"},
                                          {"(1 + 2", "add an operator or )"},
                                          {"2 x", "cannot go on with \"x\""},
                                          {"2 ^ 3", "write a power as **"},
                                          {"sin(1)", "no function sin"},
                                          {"min(1)", "too few"},
                                          {"abs(1, 2)", "too many"},
                                          {"1e999", "out of range"},
                                          {"`a", "never closed"},
                                          {".", "write a number"},
                                          {std::string(500, '(') + "1", "nested more than 32"},
                                          {std::string(500, '-') + "1", "nested more than 32"},
                                          {std::string(2000, '1'), "longer than 1000"}}) {
    EXPECT_THAT(result_of(text), HasSubstr(fault)) << text;
  }
}

}  // namespace
}  // namespace gpuherd::search
