#include "core/scheduler.hpp"

namespace gpuherd::core {

void Scheduler::on(event::Pending) {}
void Scheduler::on(const event::Returned&) {}
void Scheduler::on(event::ControllerChanged) {}
void Scheduler::on(event::Began) {}
void Scheduler::on(event::Sighted) {}

}  // namespace gpuherd::core
