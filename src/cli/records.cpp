#include "cli/records.hpp"

#include <fcntl.h>

#include "base/files.hpp"
#include "keeper/record.hpp"

namespace gpuherd::cli {

Status read_reports(const keeper::Spool& spool, keeper::AttemptKey key,
                    const std::function<Status(const std::vector<output::Report>&)>& take) {
  Result<Fd> record = open_file(spool.live_record(key), O_RDONLY);
  if (!record) record = open_file(spool.record(key), O_RDONLY);
  // An attempt that ended with no reports keeps no record.
  if (!record) return record.error().system_code == ENOENT ? Status() : record.error();

  // By descriptor, because the daemon moves the file when the attempt ends.
  keeper::RecordReader reader(strfmt("/proc/self/fd/{}", record->get()));
  do {
    std::vector<keeper::Entry> entries = GPUHERD_TRY(reader.read_more());
    std::vector<output::Report> reports;
    for (keeper::Entry& entry : entries) {
      if (auto* report = std::get_if<output::Report>(&entry)) reports.push_back(std::move(*report));
    }
    GPUHERD_TRY(take(reports));
  } while (!reader.at_end());
  return {};
}

}  // namespace gpuherd::cli
