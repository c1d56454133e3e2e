#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.hpp"

// What travels on NNI's tuner channel, as text.

namespace gpuherd::nni {

enum class ChannelVersion { nni2, nni3 };

struct Frame {
  std::string code;  ///< Two letters, such as `GE`.
  std::string content;
  /// NNI 2 handles these on a thread of their own.
  bool is_for_assessor = false;
};

/// The content must be JSON, or empty.
std::string frame_text(const Frame& frame, ChannelVersion version);
std::optional<Frame> read_frame(std::string_view text, ChannelVersion version);

/// What a script has submitted with `TR`.
struct Model {
  std::string record;  ///< As it came, pickles and all.
  Json parameter_id;
  Json params;  ///< A small object: the choices that make this model.
};

Result<Model> read_model(std::string record);

}  // namespace gpuherd::nni
