#include "api/code_views.hpp"

#include "api/view_parts.hpp"

namespace gpuherd::api {

Json code_view(const std::optional<core::CodeVersion>& code) {
  if (!code) return {};
  Object view(3);
  view.add("version", to_string(*code));
  view.add("commit", text_or_null(code->commit));
  view.add("dirty", code->dirty);
  return view.take();
}

Json snapshot_view(const core::Context& context) {
  if (!context.snapshot) return {};
  return {{"tree", os_string_json(context.snapshot->tree)},
          {"folder", os_string_json(context.snapshot->folder)}};
}

}  // namespace gpuherd::api
