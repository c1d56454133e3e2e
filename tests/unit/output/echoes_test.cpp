#include "output/echoes.hpp"

#include <gtest/gtest.h>

namespace gpuherd::output {
namespace {

using Reports = std::vector<Report>;

Report acc(double number) { return {.values = {{"val_acc", number}}}; }

TEST(Echoes, DropsWhatIsLoggedInAnySpellingAndKeepsTheRestOfTheLine) {
  Echoes echoes("val_acc");
  const Reports logged{{.values = {{"val/acc", 0.914}}}};
  EXPECT_EQ(echoes.sift({{.values = {{"val_acc", 91}, {"lr", 2}}}, acc(92)}, logged),
            (Reports{{.values = {{"lr", 2}}}}));
}

TEST(Echoes, TheFirstPrintedObjectiveWaitsForItsLoggedTwin) {
  Echoes echoes("val_acc");
  echoes.on_library_in_use();
  EXPECT_EQ(echoes.sift({acc(91)}, {}), Reports{});
  EXPECT_EQ(echoes.sift({}, {acc(0.914)}), Reports{});
  echoes.finish();
  EXPECT_EQ(echoes.sift({}, {}), Reports{});
}

TEST(Echoes, AnObjectiveThatIsOnlyPrintedLosesNothing) {
  Echoes twice("val_acc");
  twice.on_library_in_use();
  EXPECT_EQ(twice.sift({acc(1)}, {}), Reports{});
  EXPECT_EQ(twice.sift({acc(2)}, {}), (Reports{acc(1), acc(2)}));
  EXPECT_EQ(twice.sift({acc(3)}, {}), Reports{acc(3)});

  Echoes once("val_acc");
  once.on_library_in_use();
  EXPECT_EQ(once.sift({acc(1)}, {}), Reports{});
  once.finish();
  EXPECT_EQ(once.sift({}, {}), Reports{acc(1)});
}

TEST(Echoes, AFinalResultLeavesThePrintedCurveAlone) {
  Echoes echoes("val_acc");
  echoes.on_library_in_use();
  EXPECT_EQ(echoes.sift({acc(1), acc(2)}, {{.values = {{"val_acc", 2}}, .final = true}}),
            (Reports{acc(1), acc(2)}));
}

}  // namespace
}  // namespace gpuherd::output
