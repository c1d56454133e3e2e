#pragma once

#include <string>
#include <string_view>

#include "core/lesson.hpp"
#include "core/sweep.hpp"

// The JSON bodies of rows. Later versions must go on reading these forms. A body leaves out the id, the
// context and a sweep's spec, which are stored beside it. The readers throw at a damaged one.

namespace gpuherd::store {

std::string body_of(const core::Job& job);
std::string body_of(const core::Sweep& sweep);
std::string body_of(const core::SweepSpec& spec);
std::string body_of(const core::Context& context);
/// The `code` of an attempt in a job's body.
std::string body_of(const core::CodeVersion& code);

core::Job read_job(std::string_view body);
core::Sweep read_sweep(std::string_view body);
core::SweepSpec read_spec(std::string_view body);
core::Context read_context(std::string_view body);

/// Reads jobs one after another. Of a submission's waiting jobs it parses only the first in full.
class JobReader {
 public:
  core::Job read(std::string_view body);

 private:
  core::Job last_;
  std::string last_tail_;  ///< Its body, from the options on.
};

std::string body_of(const core::Lesson& lesson);
core::Lesson read_lesson(std::string_view body);

}  // namespace gpuherd::store
