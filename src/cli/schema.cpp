#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/shipped.hpp"

namespace gpuherd::cli {

Command schema_command() {
  return {.name = "schema",
          .usage = "[OPTIONS]",
          .summary = "Print the JSON Schema of sweep files, for editors",
          .examples = {"gpuherd schema > sweep.schema.json"},
          .run = [](const Arguments&) { return done(print(shipped::sweep_schema)); }};
}

}  // namespace gpuherd::cli
