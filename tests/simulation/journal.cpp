#include "simulation/journal.hpp"

#include <cstdio>

namespace gpuherd::simulation {
namespace {

constexpr std::size_t lines_kept = 40;

}  // namespace

void Journal::add(std::string line) {
  if (verbose_) return void(std::puts(line.c_str()));
  lines_.push_back(std::move(line));
  if (lines_.size() > lines_kept) lines_.pop_front();
}

void Journal::print() const {
  for (const std::string& line : lines_) std::puts(line.c_str());
}

}  // namespace gpuherd::simulation
