#include "daemon/tethers.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include "base/socket.hpp"
#include "keeper/foreground.hpp"

namespace gpuherd::daemon {

void Tethers::tie(core::JobId job, const std::string& socket) {
  Result<Fd> connection = connect_to(socket, SOCK_SEQPACKET | SOCK_NONBLOCK);
  if (!connection || !send_message(connection->get(), {&keeper::tether_greeting, 1}))
    return lose(job, socket);
  tethers_.try_emplace(job, loop_, *std::move(connection), [this, job, socket] { lose(job, socket); });
}

void Tethers::lose(core::JobId job, const std::string& socket) {
  ::unlink(socket.c_str());
  sink_(core::event::Interrupt{job, core::client_gone()});
  untie(job);
}

}  // namespace gpuherd::daemon
