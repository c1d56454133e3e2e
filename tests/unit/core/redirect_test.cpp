#include "core/redirect.hpp"

#include <gtest/gtest.h>

namespace gpuherd::core {
namespace {

using Command = std::vector<std::string>;

Command redirected(Command command, std::string tree = "/copy") {
  return redirect(
      std::move(command),
      {.tree = std::move(tree), .origins = {"/repo"}, .named = {"/", "src/", "a.py", "a b.yaml"}});
}

TEST(Redirect, LeadsWholePathsToFrozenFilesIntoTheSnapshot) {
  EXPECT_EQ(redirected({"/repo/a.py", "--config=/repo/a b.yaml", "/repo/./a.py,/repo//a.py"}),
            Command({"/copy/a.py", "--config=/copy/a b.yaml", "/copy/./a.py,/copy//a.py"}));
  const Command others{"/repo/a.pyc", "/repos/a.py", "/old/repo/a.py", "/repo/new.py", "x >/repo/a.py"};
  EXPECT_EQ(redirected(others), others);
}

TEST(Redirect, LeavesAFolderThatMayBeForOutputs) {
  EXPECT_EQ(redirected({"env", "PYTHONPATH=/repo:/repo/src:/repo/data", "--out", "/repo/src", "/repo"}),
            Command({"env", "PYTHONPATH=/copy:/copy/src:/repo/data", "--out", "/repo/src", "/repo"}));
  EXPECT_EQ(redirected({"sh", "-c", "true;cd /repo/src/ && ls /repo"}).back(),
            "true;cd /copy/src/ && ls /repo");
}

TEST(Redirect, QuotesTheSnapshotsPathOnlyForAShell) {
  EXPECT_EQ(redirected({"/repo/a.py"}, "/$a b").back(), "/$a b/a.py");
  EXPECT_EQ(redirected({"bash", "-lc", R"(/repo/a.py '/repo/a.py' "/repo/a.py")"}, "/$a b").back(),
            R"('/$a b'/a.py '''/$a b''/a.py' ""'/$a b'"/a.py")");
}

}  // namespace
}  // namespace gpuherd::core
