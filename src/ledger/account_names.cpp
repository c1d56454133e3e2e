#include "ledger/account_names.hpp"

#include <pwd.h>

#include <array>
#include <system_error>
#include <thread>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace gpuherd::ledger {
namespace {

/// Further accounts go by their numbers.
constexpr std::size_t max_names = 256;
constexpr Duration longest_wait = 20ms;

std::string by_number(uid_t account) { return strfmt("uid {}", account); }

std::string look_up(uid_t account) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> room{};
  ::getpwuid_r(account, &entry, room.data(), room.size(), &found);
  return found != nullptr ? printable(found->pw_name) : by_number(account);
}

}  // namespace

std::string AccountNames::of(uid_t account) {
  const bool is_new = !names_.contains(account);
  if (is_new) {
    if (names_.size() == max_names) return by_number(account);
    std::packaged_task<std::string(uid_t)> task(look_up);
    std::shared_future<std::string> name = task.get_future();
    try {
      std::thread(std::move(task), account).detach();  // To join it would be to wait after all.
    } catch (const std::system_error&) {
      return by_number(account);
    }
    names_.emplace(account, std::move(name));
  }
  const std::shared_future<std::string>& name = names_.at(account);
  const bool known = name.wait_for(is_new ? longest_wait : Duration{}) == std::future_status::ready;
  return known ? name.get() : by_number(account);
}

}  // namespace gpuherd::ledger
