#include "formats/document.hpp"

#include <sys/stat.h>

#include <cstdlib>

#include "base/json.hpp"
#include "formats/field.hpp"
#include "formats/scratch.hpp"
#include "formats/settings.hpp"

namespace gpuherd::formats {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

/// The document as JSON, or else its faults.
std::string read(std::string_view text) {
  Report report;
  const std::optional<Node> root = parse_document(text, "f", report);
  const std::optional<Json> value = root ? Field(*root, {"f", 1}, report).json() : std::nullopt;
  return report.status() ? json_text(*value) : report.status().error().message;
}

std::string repeated(std::string_view piece, std::size_t times) {
  std::string text;
  while (times-- > 0) text += piece;
  return text;
}

TEST(Document, ReadsNumbersAsPeopleTypeThem) {
  EXPECT_EQ(read(R"([7e-4, 2E3, 1.5e+2, -.5, 3., 48, +6, -0, "5e2", '9', 1_500, 0x1F, 007, 09])"),
            R"([0.0007,2000.0,150.0,-0.5,3.0,48,6,0,"5e2","9",1500,31,7,9])");
  EXPECT_EQ(read("[18446744073709551615, -9223372036854775808]"),
            "[18446744073709551615,-9223372036854775808]");
  EXPECT_EQ(read("[!!str 4, !!float 4, !!int '4']"), R"(["4",4.0,4])");
}

TEST(Document, KeepsWhatOnlyLooksLikeANumberAsText) {
  EXPECT_EQ(read("- 4:3\n- 2024-05-06\n- 1,5\n- 1.2.3\n- e5\n- inf\n- None\n- y"),
            R"(["4:3","2024-05-06","1,5","1.2.3","e5","inf","None","y"])");
  EXPECT_EQ(read("[yes, Off, TRUE, ~, null, 'no']"), R"([true,false,true,null,null,"no"])");
}

TEST(Document, RefusesNumbersThatItWouldChange) {
  EXPECT_THAT(read("a: 017"), StartsWith("f:1: a: 017 may be octal or decimal"));
  EXPECT_THAT(read("a: [1,\n  .inf]"), StartsWith("f:2: a[1]: .inf is not a finite number"));
  EXPECT_THAT(read(R"({"a": NaN})"), HasSubstr("not a finite number"));
  EXPECT_THAT(read("a: 5e999"), HasSubstr("out of range"));
  EXPECT_THAT(read("a: 18446744073709551616"), HasSubstr("out of range"));
  EXPECT_THAT(read("a: -9223372036854775809"), HasSubstr("out of range"));
}

TEST(Document, ReadsFilesAsEditorsSaveThem) {
  for (const std::string_view text :
       {"\uFEFFa: [1, x]\r\n", "---\na:\n- 1\n- x\n...\n", "a: [1, x]\n---\n",
        "\t{\n\t\"a\":\t[\n\t\t1,\"x\"\n\t]\n}\n\t\n", "{\"a\":[1,\"x\",],} # note"}) {
    EXPECT_EQ(read(text), R"({"a":[1,"x"]})") << text;
  }
}

TEST(Document, NamesCommentsInJson) {
  EXPECT_THAT(read("{\"a\": [1,\n 2 // two\n]}"), StartsWith("f:2: JSON has no // or /* */ comments"));
  EXPECT_THAT(read("/* top */ {}"), StartsWith("f:1: JSON has no"));
  EXPECT_EQ(read(R"({"a": "\"// /*", b: s3://c})"), R"({"a":"\"// /*","b":"s3://c"})");
  EXPECT_EQ(read("a: ls /*"), R"({"a":"ls /*"})");
}

TEST(Document, SaysWhereAndHowToMendItsSyntax) {
  EXPECT_THAT(read("a:\n\tb: 1"), AllOf(StartsWith("f:2: not valid YAML"), HasSubstr("not tabs")));
  EXPECT_THAT(read("a: [run, ${args}]"), HasSubstr("put a macro in quotes"));
  EXPECT_THAT(read("a: 1\nb: caf\xE9\n"), StartsWith("f:2: this is not text"));
  EXPECT_THAT(read("a: 1\n---\nb: 2"), StartsWith("f:3: a second document"));
  EXPECT_THAT(read("a: [1,\u00A02]"), StartsWith("f:1: there is a no-break space"));
  EXPECT_THAT(read("a:\u00A01\nb: 2"), HasSubstr("no-break spaces"));
  EXPECT_THAT(read("```yaml\na: 1\n```"), HasSubstr("Markdown"));
  EXPECT_THAT(read("a: !include b"), HasSubstr("the tag !include"));
  EXPECT_THAT(read("a: 1\nb: 2\na: 3"), StartsWith("f:3: a: this key is repeated from line 1"));
}

TEST(Document, ResolvesAliasesAndMergeKeys) {
  EXPECT_EQ(read("a: &a {x: 1, y: 2}\nb: {y: 3, <<: [*a, {x: 4, z: 5}]}\nc: *a"),
            R"({"a":{"x":1,"y":2},"b":{"x":1,"z":5,"y":3},"c":{"x":1,"y":2}})");
  EXPECT_THAT(read("a: &a [*a]"), HasSubstr("*a names no anchor"));
  EXPECT_THAT(read("<<: 1"), HasSubstr("merges mappings only"));
}

TEST(Document, RefusesWhatGrowsPastItsLimits) {
  EXPECT_THAT(read(repeated("[", 100'000)), HasSubstr("nested more than"));
  std::string doubling = "n0: &n0 [1]\n";
  std::string deepening = doubling;
  for (int at = 1; at < 100; ++at) {
    doubling += strfmt("n{0}: &n{0} [*n{1}, *n{1}]\n", at, at - 1);
    deepening += strfmt("n{0}: &n{0} [*n{1}]\n", at, at - 1);
  }
  EXPECT_THAT(read(doubling), HasSubstr("what its aliases repeat"));
  EXPECT_THAT(read(deepening), HasSubstr("nested more than"));
  EXPECT_THAT(read("- &a " + repeated("x", 10'000) + repeated("\n- *a", 1'000)), HasSubstr("aliases repeat"));
  EXPECT_THAT(read(repeated("a: 1\n", 151)), testing::EndsWith("\nand 50 more"));
}

class SettingsFile : public InScratchFolder {
 protected:
  void TearDown() override {
    ::unsetenv("GPUHERD_KILL_GRACE");
    InScratchFolder::TearDown();
  }
};

TEST_F(SettingsFile, MayBeMissingOrEmpty) {
  EXPECT_EQ(*load_settings("none/config.yaml"), Settings());
  EXPECT_EQ(*load_settings(write("config.yaml", "# nothing yet\n")), Settings());
}

TEST_F(SettingsFile, GivesWayToVariables) {
  write("config.yaml",
        "sample_interval: 250ms\nkill_grace: 1m\nidle_after: 1h\ncpus: 6\ncap: off\nledger: /srv/l\n");
  EXPECT_EQ(*load_settings("config.yaml"), (Settings{250ms, 1min, 1h, 6, false, "/srv/l"}));
  ::setenv("GPUHERD_KILL_GRACE", "0s", 1);
  EXPECT_EQ(load_settings("config.yaml")->kill_grace, 0s);
}

TEST_F(SettingsFile, HasAllItsFaultsNamed) {
  ::setenv("GPUHERD_KILL_GRACE", "soon", 1);
  const auto settings = load_settings(write("config.yaml", "cpus: 0\nkil_grace: 3s\nsample_interval: 2\n"));
  EXPECT_THAT(settings.error().message,
              AllOf(StartsWith("config.yaml:1: cpus: "),
                    HasSubstr("\nconfig.yaml:2: kil_grace: unknown key; did you mean kill_grace?"),
                    HasSubstr("\nconfig.yaml:3: sample_interval: '2' has no unit"),
                    HasSubstr("\nGPUHERD_KILL_GRACE: 'soon' is not a duration")));
}

TEST_F(SettingsFile, MustBeARegularFileOfModestSize) {
  ASSERT_EQ(::mkfifo("pipe", 0600), 0);
  EXPECT_THAT(load_settings("pipe").error().message, HasSubstr("pipe or a device"));
  EXPECT_THAT(load_settings(".").error().message, HasSubstr("is a folder"));
  write("large", std::string(max_document_bytes + 1, '#'));
  EXPECT_THAT(load_settings("large").error().message, HasSubstr("larger than the limit"));
}

}  // namespace
}  // namespace gpuherd::formats
