#include "daemon/bulletin.hpp"

#include "base/json.hpp"

namespace gpuherd::daemon {

Json Bulletin::view() const {
  Json event{{"event", to_string(headline.kind)}, {"at", time_text(at)}};
  describe(event);
  return event;
}

}  // namespace gpuherd::daemon
