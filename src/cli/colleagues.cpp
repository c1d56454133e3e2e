#include "cli/colleagues.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/wording.hpp"

namespace gpuherd::cli {
namespace {

using enum Check::Grade;

std::string consequence_of(const std::string& fault) {
  return capitalised(fault) + ". Jobs run, but another account may pick the same card.";
}

}  // namespace

const Json& colleagues_of(const Json& card) {
  static const Json none = Json::array();
  return card.contains("colleagues") ? card.at("colleagues") : none;
}

std::vector<std::string> holdings_on(const Json& card) {
  std::vector<std::string> holdings;
  for (const Json& colleague : colleagues_of(card)) {
    std::vector<std::string> details;
    if (const int jobs = colleague.at("jobs"); jobs > 1) details.push_back(counted(jobs, "job"));
    if (colleague.at("whole") == false)
      details.push_back(short_size(colleague.at("reserved_bytes").get<Bytes>()));
    holdings.push_back(text_at(colleague, "owner") +
                       (details.empty() ? "" : strfmt(" ({})", join(details, ", "))));
  }
  return holdings;
}

std::vector<std::string> ledger_lines(const Json& answer) {
  if (!answer.contains("ledger")) return {};
  const Json& ledger = answer.at("ledger");
  std::vector<std::string> lines;
  if (const auto waiting = ledger.at("waiting").get<std::vector<std::string>>(); !waiting.empty())
    lines.push_back(strfmt("Other accounts that wait for a GPU: {}.", listed(waiting)));
  if (const std::string fault = text_at(ledger, "fault"); !fault.empty())
    lines.push_back(consequence_of(fault));
  return lines;
}

std::optional<Check> check_ledger(const Json& answer) {
  if (!answer.contains("ledger") || answer.at("gpus").empty()) return std::nullopt;
  const std::string folder = text_at(answer.at("ledger"), "folder");
  const std::string mend = strfmt(
      "Make it a folder that all can write (`install -d -m 1777 {}`, as its owner or root) and that has "
      "only gpuherd's files, or have every account name another in the setting `ledger`.",
      shell_quote(folder));
  if (const std::string fault = text_at(answer.at("ledger"), "fault"); !fault.empty())
    return Check{"ledger", warning, consequence_of(fault), mend};

  struct stat facts{};
  if (::lstat(folder.c_str(), &facts) != 0) {
    if (::access(std::filesystem::path(folder).parent_path().c_str(), W_OK | X_OK) != 0)
      return Check{"ledger", warning,
                   consequence_of(os_failure("cannot create the ledger {}", folder).message), mend};
    return Check{"ledger", ok, strfmt("The first job on a GPU will create {}.", folder)};
  }
  const auto allows = [&](mode_t access) { return (facts.st_mode & access) == access; };
  if (!allows(S_IRWXO) && !allows(S_IRWXG))
    return Check{"ledger", warning, strfmt("Other accounts cannot write in {}.", folder), mend};
  if (!allows(S_ISVTX))
    return Check{"ledger", warning, strfmt("Any account can remove another's leases from {}.", folder), mend};
  return Check{"ledger", ok, strfmt("Accounts share their leases in {}.", folder)};
}

}  // namespace gpuherd::cli
