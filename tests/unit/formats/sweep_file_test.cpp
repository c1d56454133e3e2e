#include "formats/sweep_file.hpp"

#include <cmath>
#include <cstdlib>

#include "base/json.hpp"
#include "base/text.hpp"
#include "formats/scratch.hpp"
#include "search/sampler.hpp"

namespace gpuherd::formats {
namespace {

using namespace search;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class SweepFileTest : public InScratchFolder {
 protected:
  static SweepFile load(const std::string& text, const Overrides& overrides = {},
                        const char* path = "s.yml") {
    const Result<SweepFile> file = load_sweep_file(write(path, text), overrides);
    EXPECT_TRUE(file) << file.error().message;
    return file ? *file : SweepFile();
  }

  static std::vector<std::string> faults(const std::string& text, const Overrides& overrides = {}) {
    const Result<SweepFile> file = load_sweep_file(write("s.yml", text), overrides);
    if (file) return {};
    EXPECT_EQ(file.error().kind, Error::Kind::bad_input);
    const std::vector<std::string_view> lines = split(file.error().message, '\n');
    return {lines.begin(), lines.end()};
  }

  static std::vector<std::string> trials(const SweepFile& file) {
    const auto sampler = make_sampler(file.spec.search);
    std::vector<std::string> all;
    for (int number = 0; number < 50; ++number) {
      const auto answer = sampler->ask(number);
      if (answer.index() != 0) break;
      all.push_back(std::get<0>(answer).params);
    }
    return all;
  }

  static Domain first_domain(const SweepFile& file) { return file.spec.search.space.parameters.at(0).domain; }
};

auto only(const std::string& part) { return ElementsAre(HasSubstr(part)); }

TEST_F(SweepFileTest, SaysWhenAFileIsNoSweep) {
  EXPECT_THAT(faults(""), only("s.yml:1: the file is empty"));
  EXPECT_THAT(faults("- a"), only("this is no sweep file"));
  EXPECT_THAT(faults("x: {_type: choice, _value: [1]}"), only("this is a search space"));
  EXPECT_THAT(load_sweep_file("absent.yml").error().message, HasSubstr("cannot open absent.yml"));
}

class NniConfig : public SweepFileTest {
 protected:
  static std::string config(const std::string& space, const std::string& tuner = "{name: GridSearch}") {
    return strfmt(
        "trialCommand: ./fit\ntrialConcurrency: 1\ntrainingService: {{platform: local}}\ntuner: {}\n"
        "searchSpace: {}\n",
        tuner, space);
  }
  static Domain domain(const char* type, const char* value) {
    return first_domain(load(config(strfmt("{{p: {{_type: {}, _value: {}}}}}", type, value))));
  }
};

TEST_F(NniConfig, MapsEveryKey) {
  write("exp/code/space.json", R"({"w": {"_type": "randint", "_value": [1, 4]}})");
  const SweepFile file = load(R"(
experiment_name: probe
SearchSpaceFile: code/space.json
trialCommand: outer
trialCodeDirectory: code
trial_gpu_number: 2
trialConcurrency: 3
maxTrialNumber: 70
maxExperimentDuration: 2.5H
maxTrialDuration: 90
tuner: {name: tpe, classArgs: {optimize_mode: Maximize, seed: 9, tpe_args: {n_startup_jobs: 4, gamma: 0.3}}}
trainingService:
  platform: local
  trialCommand: cd ${HOME} && fit
  useActiveGpu: yes
  gpuIndices: "1, 3"
  maxTrialNumberPerGpu: 2
)",
                              {}, "exp/c.yml");
  const core::SweepSpec& spec = file.spec;
  EXPECT_EQ(spec.dialect, core::Dialect::nni);
  EXPECT_EQ(spec.name, "probe");
  EXPECT_THAT(spec.command, ElementsAre("bash", "-c", "cd ${HOME} && fit"));
  EXPECT_EQ(file.folder, folder() + "/exp/code");
  EXPECT_EQ(spec.metric, (core::MetricSpec{"default", core::Goal::maximize}));
  EXPECT_EQ(spec.search, (Config{Method::tpe, 9, {{{"w", {Integers{1, 3}}}}}, {.startup_trials = 4}}));
  EXPECT_TRUE(file.seed_stated);
  EXPECT_EQ(std::tuple(spec.trials, spec.concurrency, spec.trials_per_gpu), std::tuple(70, 3, 2));
  EXPECT_EQ(spec.max_duration, 150min);
  EXPECT_EQ(core::options_of(spec.request), (core::Options{{"gpus", "2"},
                                                           {"gpu_ids", "1,3"},
                                                           {"vram", "auto"},
                                                           {"use_busy_gpus", "true"},
                                                           {"time", "1m30s"}}));
  EXPECT_THAT(file.warnings, only("exp/c.yml:11: tuner.classArgs.tpe_args.gamma: "));
}

TEST_F(NniConfig, MapsTheLegacyKeys) {
  write("space.json", "{}");
  const SweepFile file = load(R"(
authorName: someone
trainingServicePlatform: local
searchSpacePath: space.json
trialConcurrency: 4
maxTrialNum: 6
maxExecDuration: 20m
multiPhase: false
colour: green
tuner: {builtinTunerName: Random}
trial: {command: ./fit, codeDir: ., gpuNum: 1}
localConfig: {gpuIndices: [2], maxTrialNumPerGpu: 3, useActiveGpu: false}
)");
  EXPECT_THAT(file.spec.command, ElementsAre("bash", "-c", "./fit"));
  EXPECT_EQ(file.folder, folder());
  EXPECT_EQ(file.spec.search.method, Method::random);
  EXPECT_FALSE(file.seed_stated);
  EXPECT_EQ(std::tuple(file.spec.trials, file.spec.concurrency, file.spec.trials_per_gpu),
            std::tuple(6, 4, 3));
  EXPECT_EQ(file.spec.max_duration, 20min);
  EXPECT_EQ(core::options_of(file.spec.request),
            (core::Options{{"gpus", "1"}, {"gpu_ids", "2"}, {"vram", "auto"}}));
  EXPECT_THAT(file.warnings, only("s.yml:9: colour: unknown key"));
}

TEST_F(NniConfig, HasEachTunersOwnDefaultGoal) {
  EXPECT_EQ(load(config("{}", "{name: TPE}")).spec.metric.goal, core::Goal::minimize);
  EXPECT_EQ(load(config("{}", "{name: Random}")).spec.metric.goal, core::Goal::maximize);
  EXPECT_EQ(load(config("{}", "{name: Random, classArgs: {optimize_mode: minimize}}")).spec.metric.goal,
            core::Goal::minimize);
}

TEST_F(NniConfig, ReadsEveryTypeOfRange) {
  EXPECT_EQ(domain("randint", "[0.5, 6.5]"), (Domain{Integers{1, 6}}));
  EXPECT_EQ(domain("uniform", "[-1, '2']"), (Domain{Uniform{-1, 2}}));
  EXPECT_EQ(domain("uniform", "[2, 2]"), (Domain{Constant{"2.0"}}));
  EXPECT_EQ(domain("quniform", "[1, 9, 2]"), (Domain{Uniform{1, 9, false, Step{2, true}}}));
  EXPECT_EQ(domain("loguniform", "[4e-6, 1E-3]"), (Domain{Uniform{4e-6, 1e-3, true}}));
  EXPECT_EQ(domain("qloguniform", "[1, 9, 2]"), (Domain{Uniform{1, 9, true, Step{2, true}}}));
  EXPECT_EQ(domain("normal", "[1, 3]"), (Domain{Normal{1, 3}}));
  EXPECT_EQ(domain("qnormal", "[1, 3, 2]"), (Domain{Normal{1, 3, false, Step{2}}}));
  EXPECT_EQ(domain("lognormal", "[1, 3]"), (Domain{Normal{1, 3, true}}));
  EXPECT_EQ(domain("qlognormal", "[1, 3, 2]"), (Domain{Normal{1, 3, true, Step{2}}}));
}

TEST_F(NniConfig, KeepsTheTypesOfChoicesInYamlAndJson) {
  for (const char* space : {R"({p: {_type: choice, _value: [5e-3, 12, "2e2", 1.0]}})",
                            R"({"p":{"_type":"choice","_value":[5e-3,12,"2e2",1.0]}})"}) {
    EXPECT_THAT(trials(load(config(space))),
                ElementsAre(R"({"p":0.005})", R"({"p":12})", R"({"p":"2e2"})", R"({"p":1.0})"));
  }
}

TEST_F(NniConfig, NestsAChoiceOnlyIfEveryOptionHasAName) {
  const auto with = [](const char* first) {
    return load(config(
        strfmt("{{p: {{_type: choice, _value: [{}, {{k: {{_type: randint, _value: [0, 2]}}, _name: b}}]}}}}",
               first)));
  };
  EXPECT_THAT(
      trials(with("{_name: a}")),
      ElementsAre(R"({"p":{"_name":"a"}})", R"({"p":{"_name":"b","k":0}})", R"({"p":{"_name":"b","k":1}})"));
  EXPECT_THAT(trials(with("a")), ElementsAre(R"({"p":"a"})", HasSubstr("randint")));
  EXPECT_THAT(with("a").warnings, only("give every option a _name"));
}

TEST_F(NniConfig, TakesABatchOfWholeTrials) {
  const auto batch = [](const char* options) {
    return config(strfmt("{{all: {{_type: choice, _value: {}}}}}", options), "{name: BatchTuner}");
  };
  EXPECT_THAT(trials(load(batch("[{_name: a, n: 1}, {_name: b}]"))),
              ElementsAre(R"({"_name":"a","n":1})", R"({"_name":"b"})"));
  EXPECT_THAT(faults(batch("[{n: 1}, 2]")), only("searchSpace.all._value[1]: "));
  EXPECT_THAT(faults(config("{}", "{name: Batch}")), only("exactly one choice"));
}

TEST_F(NniConfig, ReportsAllFaultsOfBothFilesInOnePass) {
  write("space.json", R"({
  "a": {"_type": "uniform", "_value": [9, 2]},
  "b": {"_type": "loguniform", "_value": [0, 1]},
  "c": {"_type": "choise", "_value": [1]},
  "d": {"_type": "quniform", "_value": [0, 1]},
  "e": {"_type": "randint", "_value": [3, 3]}
})");
  EXPECT_THAT(
      faults("searchSpaceFile: space.json\ntuner:\n  name: TPE\n  classArgs: {optimize_mode: minimise}\n"
             "trialComand: fit\ntrialConcurrency: 0\ntrainingService: {platform: local}\ntrialCodeDirectory: "
             "gone\n"),
      ElementsAre(
          AllOf(StartsWith("s.yml:4: tuner.classArgs.optimize_mode: "), HasSubstr("did you mean minimize?")),
          "s.yml:5: trialComand: unknown key; did you mean trialCommand?",
          StartsWith("s.yml:6: trialConcurrency: "),
          StartsWith("s.yml:8: trialCodeDirectory: there is no folder gone"),
          StartsWith("space.json:2: a._value: the lower bound 9 is not below"),
          StartsWith("space.json:3: b._value: a logarithmic range cannot start at 0"),
          AllOf(StartsWith("space.json:4: c._type: "), HasSubstr("did you mean choice?")),
          HasSubstr("give [low, high, q]"), HasSubstr("holds no integer")));
}

TEST_F(NniConfig, LeavesToPythonWhatHasNoNativeTwin) {
  for (const char* tuner : {"{name: PPOTuner, classArgs: {its_own: 1}}", "{className: mine.Tuner}",
                            "{name: BOHB, classArgs: {config_space: a.pcs}}", "{name: DemoTuner}"}) {
    const core::SweepSpec spec = load(config("{x: [1], y: {_type: randint, _value: [0, 2]}}", tuner)).spec;
    ASSERT_FALSE(spec.searches_natively()) << tuner;
    EXPECT_EQ(spec.tuner->space, R"({"x":[1],"y":{"_type":"randint","_value":[0,2]}})");
    EXPECT_THAT(parameter_names(spec.search), ElementsAre("y"));
    EXPECT_EQ(spec.metric.goal, core::Goal::maximize);
  }
}

TEST_F(NniConfig, ChecksHowAClassIsNamed) {
  write("lib/mine.py", "");
  const auto legacy = [](const char* file) {
    return config("{}", strfmt("{{codeDir: lib, classFileName: {}, className: Mine}}", file));
  };
  EXPECT_EQ(load(legacy("mine.py")).spec.tuner.value().name, "mine.Mine");
  EXPECT_THAT(faults(legacy("other.py")), only("there is no Python file other.py"));
  EXPECT_THAT(faults(config("{}", "{className: Mine}")), only("the class needs its module"));
  EXPECT_THAT(faults(config("{}", "{className: a.B, codeDirectory: gone}")), only("there is no folder"));
  EXPECT_THAT(faults(config("{}", "{className: a.B, name: TPE}")), only("remove one of the two"));
  for (const char* slip : {"{name: TEP}", "{name: TPETuner}", "{name: Hyperbnad}"}) {
    EXPECT_THAT(faults(config("{}", slip)), only("did you mean"));
    EXPECT_THAT(faults(config("{}", slip), {.nni_algorithms = true}), IsEmpty());
  }
}

TEST_F(NniConfig, RunsATunerWithThePythonOfItsTrials) {
  const auto python = [](const char* command) {
    return load(config("{}", "{className: a.B}"), {command}).spec.tuner.value().python;
  };
  EXPECT_EQ(python("./fit"), "python3");
  EXPECT_EQ(python("A=1 python3.9 fit.py"), "python3.9");
  EXPECT_EQ(python("cd sub && /opt/env/bin/python fit.py"), "/opt/env/bin/python");
  EXPECT_THAT(python("env/bin/python fit.py"), AllOf(StartsWith("/"), testing::EndsWith("/env/bin/python")));
}

TEST_F(NniConfig, RefusesWhatIsNotBuiltByName) {
  EXPECT_THAT(faults(config("{}") + "useAnnotation: true"), only("annotations are not"));
  EXPECT_THAT(
      faults("trainingService: {platform: remote, machineList: []}\ntuner: {name: TPE}\nsearchSpace: {}\n"
             "trialConcurrency: 1\ntrialCommand: fit"),
      only("the platform remote is not"));
}

TEST_F(NniConfig, RefusesOneKeyInTwoSpellings) {
  EXPECT_THAT(faults(config("{}") + "trial_concurrency: 2"),
              only("the same key as trialConcurrency on line 2"));
}

TEST_F(NniConfig, TakesItsCommandFromTheCaller) {
  const std::string without = config("{}").substr(config("{}").find('\n'));
  EXPECT_THAT(faults(without), only("trialCommand: this key is missing"));
  EXPECT_THAT(load(without, {"a | b"}).spec.command, ElementsAre("bash", "-c", "a | b"));
  EXPECT_THAT(load(config("{}"), {"other"}).spec.command, ElementsAre("bash", "-c", "other"));
}

class NativeFile : public SweepFileTest {
 protected:
  static std::string sweep(const std::string& parameter, const std::string& more = "program: fit.py") {
    return strfmt("metric: {{name: loss}}\nparameters: {{p: {}}}\n{}\n", parameter, more);
  }
  static Domain domain(const std::string& parameter) { return first_domain(load(sweep(parameter))); }
};

TEST_F(NativeFile, MapsEveryKey) {
  write("fit.py", "");
  const SweepFile file = load(R"(
name: probe
project: label
program: fit.py
method: Random
metric: {name: dev/f1, goal: MAXIMIZE, regex: 'F1 (?:is )?(\S+)', step: round, use: last}
parameters: {n: {value: null}}
run_cap: 30
max_duration: 1h30m
concurrency: 2
seed: 0
resources: {gpus: 2, gpu-ids: [0, 3], use_busy_gpus: on, vram: 25%, time: 01:30:00}
)");
  const core::SweepSpec& spec = file.spec;
  EXPECT_EQ(spec.name, "probe");
  EXPECT_THAT(spec.command, ElementsAre("/usr/bin/env", "python", "fit.py", "${args}"));
  EXPECT_EQ(spec.metric, (core::MetricSpec{"dev/f1", core::Goal::maximize, R"(F1 (?:is )?(\S+))", "round",
                                           true, spec.metric.place}));
  EXPECT_THAT(spec.metric.place, testing::ContainsRegex(":[0-9]+$"));
  EXPECT_EQ(spec.search, (Config{Method::random, 0, {{{"n", {Constant{"null"}}}}}}));
  EXPECT_EQ(std::tuple(spec.trials, spec.concurrency, spec.max_duration), std::tuple(30, 2, 90min));
  EXPECT_EQ(
      core::options_of(spec.request),
      (core::Options{
          {"gpus", "2"}, {"gpu_ids", "0,3"}, {"vram", "25%"}, {"use_busy_gpus", "true"}, {"time", "1h30m"}}));
  EXPECT_TRUE(file.seed_stated);
  EXPECT_THAT(file.folder, IsEmpty());
  EXPECT_THAT(file.warnings, IsEmpty());
}

TEST_F(NativeFile, ReadsEveryDistribution) {
  EXPECT_EQ(domain("{min: 1, max: 5}"), (Domain{Integers{1, 5}}));
  EXPECT_EQ(domain("{min: 0, max: 5e-1}"), (Domain{Uniform{0, 0.5}}));
  EXPECT_EQ(domain("{values: [a, b, c], probabilities: [0.25, 0, 0.75]}"),
            (Domain{Choice{{{Constant{"\"a\""}}, {Constant{"\"c\""}}}, {0.25, 0.75}}}));
  EXPECT_EQ(domain("{parameters: {a.b: {value: 1}}}"), (Domain{Group{{{"a.b", {Constant{"1"}}}}}}));
  EXPECT_EQ(domain("{distribution: q_uniform, min: 1, max: 9, q: 2.0}"),
            (Domain{Uniform{1, 9, false, Step{2}}}));
  EXPECT_EQ(domain("{distribution: q_log_uniform_values, min: 4, max: 64, q: 4}"),
            (Domain{Uniform{4, 64, true, Step{4, false, true}}}));
  EXPECT_EQ(domain("{distribution: inv_log_uniform_values, min: 2, max: 3}"), (Domain{Uniform{2, 3, true}}));
  EXPECT_EQ(domain("{distribution: inv_log_uniform, min: 0, max: 2}"),
            (Domain{Uniform{std::exp(-2), 1, true}}));
  EXPECT_EQ(domain("{distribution: normal}"), (Domain{Normal{0, 1}}));
  EXPECT_EQ(domain("{distribution: q_log_normal, mu: 2, sigma: 0.5}"),
            (Domain{Normal{2, 0.5, true, Step{1, false, true}}}));
}

TEST_F(NativeFile, WarnsThatLogUniformTakesExponents) {
  write("fit.py", "");
  const SweepFile file = load(sweep("{distribution: log_uniform, min: 0, max: 1}"));
  EXPECT_EQ(first_domain(file), (Domain{Uniform{1, std::exp(1), true}}));
  EXPECT_THAT(file.warnings,
              ElementsAre(AllOf(HasSubstr("from 1 to 2.7183"), HasSubstr("log_uniform_values"))));
}

TEST_F(NativeFile, WalksAGridByNameAndStopsBeforeTheUpperBound) {
  EXPECT_THAT(
      trials(load("method: grid\nprogram: f\nparameters:\n  z: {values: [1, 2, 1]}\n"
                  "  a: {distribution: q_uniform, min: 0.2, max: 0.4, q: 0.1}")),
      ElementsAre(R"({"z":1,"a":0.2})", R"({"z":2,"a":0.2})", R"({"z":1,"a":0.3})", R"({"z":2,"a":0.3})"));
  EXPECT_THAT(faults(sweep("{min: 0.0, max: 1.0}", "program: f\nmethod: grid")), only("a grid cannot list"));
  EXPECT_THAT(faults("method: grid\nprogram: f\nparameters: {a: &a {distribution: q_uniform, min: 0, max: "
                     "6000}, b: *a}"),
              only("parameters.b: a grid takes at most"));
}

TEST_F(NativeFile, NamesTheFaultOfAParameter) {
  EXPECT_THAT(faults(sweep("[1, 2]")), only("s.yml:2: parameters.p: a parameter is a mapping"));
  EXPECT_THAT(faults(sweep("{valeus: [1]}")), only("parameters.p.valeus: unknown key; did you mean value"));
  EXPECT_THAT(faults(sweep("{values: []}")), only("nothing to choose from"));
  EXPECT_THAT(faults(sweep("{min: 1, max: 9, q: 2}")), only("parameters.p.q: "));
  EXPECT_THAT(faults(sweep("{distribution: uniform, min: 1}")), only("needs the key max"));
  EXPECT_THAT(faults(sweep("{distribution: loguniform, min: 1, max: 2}")), only("mean log_uniform_values?"));
  EXPECT_THAT(faults(sweep("{min: '0,5', max: 2}")), only("parameters.p.min: \"0,5\" does not fit here"));
  EXPECT_THAT(faults(sweep("{values: [1, 2], probabilities: [0.5, 0.2]}")), only("add up to 0.7"));
}

TEST_F(NativeFile, TellsAMisspeltKeyFromAForeignOne) {
  write("f", "");
  EXPECT_THAT(faults(sweep("{value: 1}", "progam: f")), only("progam: unknown key; did you mean program?"));
  EXPECT_THAT(load(sweep("{value: 1}", "program: f\nowner_team: x")).warnings,
              only("s.yml:4: owner_team: unknown"));
  EXPECT_THAT(faults(sweep("{value: 1}", "program: f\nresources: {gpu: 1, vram: 8}")),
              ElementsAre(HasSubstr("resources.vram: "), HasSubstr("did you mean gpus?")));
}

TEST_F(NativeFile, ChecksItsMetric) {
  const std::string rest = "\nprogram: f\nparameters: {p: {value: 1}}";
  EXPECT_THAT(faults("metric: {name: a, regex: '(x'}" + rest), only("metric.regex: missing )"));
  EXPECT_THAT(faults("metric: {name: a, regex: '(x)(y)'}" + rest), only("2 capture groups"));
  EXPECT_THAT(faults(rest), only("metric: this key is missing"));
  EXPECT_THAT(faults("method: random" + rest), IsEmpty());
}

TEST_F(NativeFile, SplitsACommandLineAsAShellWould) {
  const std::string file = sweep("{value: 1}", "");
  EXPECT_THAT(load(file, {R"(fit  'a b'"\"c\d" e\ f "" ${args})"}).spec.command,
              ElementsAre("fit", R"(a b"c\d)", "e f", "", "${args}"));
  EXPECT_THAT(load(file + "command: fit -n 010").spec.command, ElementsAre("fit", "-n", "010"));
  EXPECT_THAT(faults(file, {"fit > log"}), only("--command: no shell runs this command"));
  EXPECT_THAT(faults(file, {"fit 'open"}), only("never closed"));
  EXPECT_THAT(faults(file), only("command: this key is missing"));
  EXPECT_THAT(faults(file + "command: []"), only("names no program"));
}

TEST_F(NativeFile, ResolvesFixedMacrosAndWarnsOfThoseThatCannotWork) {
  ::setenv("GPUHERD_TEST_DATA", "/data", 1);
  const SweepFile file =
      load(sweep("{value: 1}", R"(command: [f, "${envvar:GPUHERD_TEST_DATA}/x", "${envvar:GPUHERD_UNSET}",
      "go ${args}", "${arg}", "${params.q}", "${params.p}", "${hydra.job.name}"])"));
  EXPECT_THAT(file.spec.command, ElementsAre("f", "/data/x", "GPUHERD_UNSET", "go ${args}", "${arg}",
                                             "${params.q}", "${params.p}", "${hydra.job.name}"));
  EXPECT_THAT(file.warnings,
              ElementsAre(HasSubstr("GPUHERD_UNSET is not set"), HasSubstr("only as a whole argument"),
                          HasSubstr("did you mean ${args}?"), HasSubstr("${params.q} names no parameter")));
  EXPECT_THAT(faults(sweep("{value: 1}", "command: ['${program}']")), only("add the key program"));
  std::string multiplied = "program: " + std::string(100'000, 'x') + "\ncommand: f";
  for (int copy = 0; copy < 100; ++copy) multiplied += " ${program}";
  EXPECT_THAT(faults(sweep("{value: 1}", multiplied)), only("its macros add more than"));
}

}  // namespace
}  // namespace gpuherd::formats
