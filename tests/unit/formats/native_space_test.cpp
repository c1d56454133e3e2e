// Conditions, formulas, steps and flags in native files, and sweeps that the command line states.

#include "base/text.hpp"
#include "formats/scratch.hpp"
#include "formats/sweep_file.hpp"
#include "formats/trial_command.hpp"
#include "search/spaces.hpp"

namespace gpuherd::formats {
namespace {

using namespace search;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using Words = std::vector<std::string>;

std::string fault_of(const Result<SweepFile>& file) { return file ? "" : file.error().message; }

class NativeSpace : public InScratchFolder {
 protected:
  /// The first parameter is on line 4.
  static Result<SweepFile> read(const std::string& parameters, const std::string& command = "fit ${args}",
                                const Overrides& overrides = {}) {
    return load_sweep_file(
        write("s.yml", strfmt("method: grid\ncommand: {}\nparameters:\n{}\n", command, parameters)),
        overrides);
  }

  /// Each trial's arguments after the program, with a bar between them.
  static Words commands(const Result<SweepFile>& file) {
    if (!file) return {fault_of(file)};
    Words all;
    for (const std::string& params : proposals(file->spec.search, 50)) {
      const Words command = expand_command(file->spec, {.params = params});
      all.push_back(join(std::span(command).subspan(1), "|"));
    }
    return all;
  }
};

TEST_F(NativeSpace, GivesATrialOnlyTheParametersWhoseConditionsHold) {
  EXPECT_THAT(commands(read(" gap: {value: 1, when: {opt: [sgd, rms], n: {min: 2}}}\n"
                            " n: {min: 1, max: 2, when: {opt: sgd}}\n"
                            " opt: {values: [sgd, rms]}\n"
                            " twice: {expr: n * 2}")),
              ElementsAre("--n=1|--opt=sgd|--twice=2", "--gap=1|--n=2|--opt=sgd|--twice=4", "--opt=rms"));
}

TEST_F(NativeSpace, LeavesOutWhatWouldPassAnAbsentParameter) {
  const auto file =
      read(" a: {values: [0, 1]}\n g: {when: {a: 1}, parameters: {m: {value: 9}}}",
           "fit --m=${params.g.m} -m ${params.g.m} run ${params.g} out/m${params.g.m}.txt ${params.other}");
  EXPECT_THAT(commands(file), ElementsAre("run|out/m.txt|${params.other}",
                                          "--m=9|-m|9|run|{'m': 9}|out/m9.txt|${params.other}"));
}

TEST_F(NativeSpace, NamesTheLineOfAFaultyConditionOrFormula) {
  const auto fault = [](const std::string& parameter) {
    return fault_of(read(" opt: {values: [sgd, adam]}\n x:" + parameter));
  };
  EXPECT_EQ(fault("\n  value: 1\n  when:\n   opt: sdg"),
            R"(s.yml:8: parameters.x.when.opt: opt is never "sdg"; opt is "sgd" or "adam")");
  EXPECT_THAT(fault(" {expr: 2 * x}"), StartsWith("s.yml:5: parameters.x: it depends on itself"));
  EXPECT_THAT(fault(" {expr: 2 * size}"), StartsWith("s.yml:5: parameters.x: there is no parameter size"));
  EXPECT_THAT(fault(" {expr: '1', min: 0}"), HasSubstr("x.min: unknown key"));
  EXPECT_THAT(fault(" {value: 1, when: opt == sgd}"), HasSubstr("conditions are a mapping"));
  EXPECT_THAT(fault(" {value: 1, when: {opt: []}}"), HasSubstr("list at least one value"));
  EXPECT_THAT(fault(" {value: 1, when: {opt: {}}}"), HasSubstr("asks for nothing"));
}

TEST_F(NativeSpace, StepsFromTheLowerBoundUpToTheUpperOne) {
  EXPECT_THAT(commands(read(" n: {min: 1, max: 6, step: 2}")), ElementsAre("--n=1", "--n=3", "--n=5"));
  EXPECT_THAT(commands(read(" x: {min: 0.1, max: 0.3, step: 0.1}")),
              ElementsAre("--x=0.1", "--x=0.2", "--x=0.3"));
  EXPECT_THAT(commands(read(" x: {min: 0, max: 1, step: 0.5}")),
              ElementsAre("--x=0.0", "--x=0.5", "--x=1.0"));
  EXPECT_THAT(fault_of(read(" x: {min: 0, max: 1, step: 2}")), HasSubstr("goes past max"));
  EXPECT_THAT(fault_of(read(" x: {min: 0, max: 1, step: 0}")), HasSubstr("give one above 0"));
}

TEST_F(NativeSpace, ReadsTheBetaDistributions) {
  const Overrides random{.method = "random"};
  const auto file =
      read(" p: {distribution: beta, b: 3}\n q: {distribution: q_beta, a: 2, q: 0.1}", "fit ${args}", random);
  ASSERT_TRUE(file) << fault_of(file);
  EXPECT_EQ(file->spec.search.space, (Space{{{"p", {Beta{1, 3}}}, {"q", {Beta{2, 1, Step{0.1}}}}}}));
  EXPECT_THAT(fault_of(read(" p: {distribution: beta, a: 0}", "fit ${args}", random)),
              StartsWith("s.yml:4: parameters.p: a is 0"));
}

TEST_F(NativeSpace, SpellsAParameterByItsFlag) {
  const std::string space =
      " a: {value: 0.1, flag: --rate}\n b: {value: 32, flag: -b}\n c: {value: true, flag: top-k}\n"
      " g: {parameters: {d: {value: 1, flag: --depth}, e: {value: 2}}}";
  EXPECT_THAT(commands(read(space)), ElementsAre("--rate=0.1|-b|32|--top-k=True|--depth=1|--g={'e': 2}"));
  EXPECT_THAT(commands(read(space, "fit ${args_no_equals}")),
              ElementsAre("--rate|0.1|-b|32|--top-k|True|--depth|1|--g|{'e': 2}"));
  EXPECT_THAT(commands(read(space, "fit ${args_hydra}")),
              ElementsAre("--rate=0.1|-b|32|top-k=true|--depth=1|g.e=2"));
}

TEST_F(NativeSpace, PassesABooleanAsASwitchWhereItsFlagIsOne) {
  const auto both = [](const char* flag) {
    return commands(read(strfmt(" v: {{values: [true, false], flag: {}}}", flag)));
  };
  EXPECT_THAT(both("-v"), ElementsAre("-v", ""));
  EXPECT_THAT(both("--amp/--no-amp"), ElementsAre("--amp", "--no-amp"));
  EXPECT_THAT(both("--amp/"), ElementsAre("--amp", ""));
  EXPECT_THAT(both("--amp"), ElementsAre("--amp=True", "--amp=False"));
}

TEST_F(NativeSpace, RefusesAFlagThatCannotWork) {
  EXPECT_THAT(fault_of(read(" a: {value: 1, flag: --a 1}")), HasSubstr("is not a flag"));
  EXPECT_THAT(fault_of(read(" a: {value: 1, flag: --a/--no-a}")),
              HasSubstr("only the values true and false"));
  EXPECT_THAT(fault_of(read(" a: {value: 1, flag: -a}\n b: {value: 1, flag: -a}")),
              StartsWith("s.yml:5: parameters.b.flag: another"));
}

TEST_F(NativeSpace, TakesOtherValuesFromAFlagAndKeepsTheRest) {
  EXPECT_THAT(commands(read(" a: {values: [1, 2], flag: -a}\n g: {parameters: {m: {value: 1, when: {a: 4}}}}",
                            "fit ${args}", {.parameters = {"a=3,4", "g.m=7", "z=new"}})),
              ElementsAre("-a|3|--g={}|--z=new", "-a|4|--g={'m': 7}|--z=new"));
}

Result<SweepFile> from_flag(const std::string& parameter, const Words& command = {"fit"}) {
  return sweep_from_flags({.parameters = {parameter}, .method = "random"}, command);
}

TEST(SweepFromFlags, ReadsEachFormOfAParameter) {
  for (const auto& [text, domain] : std::vector<std::pair<std::string, Domain>>{
           {"p=1..8", {Integers{1, 8}}},
           {"p=-1..1.0", {Uniform{-1, 1}}},
           {"p=log:1e-5..1e-2", {Uniform{1e-5, 1e-2, true}}},
           {"p=log:8..512", {Uniform{8, 512, true, Step{1, true, true}}}},
           {"p=1..10:2", {Uniform{1, 9, false, Step{2, true, true, true}}}},
           {"p=32, 0.5,adam,true,null", one_of({"32", "0.5", R"("adam")", "true", "null"})},
           {"p=[1,2],'3'", one_of({"[1,2]", R"("3")"})},
           {"p=../data", {Constant{R"("../data")"}}},
           {"p=a=b: #c", {Constant{R"("a=b: #c")"}}}}) {
    const Result<SweepFile> file = from_flag(text);
    ASSERT_TRUE(file) << fault_of(file);
    EXPECT_EQ(file->spec.search.space, (Space{{{"p", domain}}})) << text;
  }
}

TEST(SweepFromFlags, NamesTheFlagAtFault) {
  for (const auto& [text, cause] :
       std::vector<std::pair<std::string, std::string>>{{"p", "no values"},
                                                        {"p=", "empty"},
                                                        {"p=1,,2", "empty"},
                                                        {"=1", "name is empty"},
                                                        {"p=8..1", "lower bound first"},
                                                        {"p=1..x", "give a number"},
                                                        {"p=log:0..1.0", "above 0"},
                                                        {"p=log:1,2", "not a range"},
                                                        {"p=0...5", "not a range"},
                                                        {"p=lin:0..1", "not a range"},
                                                        {"p=[1,2", "brackets"},
                                                        {"p=010,2", "octal"}}) {
    const std::string fault = fault_of(from_flag(text));
    EXPECT_THAT(fault, AllOf(StartsWith("-p " + text + ": "), HasSubstr(cause)));
  }
}

TEST(SweepFromFlags, AddsTheArgumentsUnlessTheCommandPassesSome) {
  EXPECT_THAT(from_flag("p=1,2", {"fit", ""})->spec.command, ElementsAre("fit", "", "${args}"));
  EXPECT_THAT(from_flag("p=1,2", {"fit", "-n${params.p}"})->spec.command,
              ElementsAre("fit", "-n${params.p}"));
  EXPECT_THAT(fault_of(from_flag("p=1,2", {})), HasSubstr("no command"));
}

}  // namespace
}  // namespace gpuherd::formats
