#pragma once

#include <string_view>

/// The portal, as it is built from portal/ and embedded in gpuherd.
namespace gpuherd::page {

/// One document, with its script and style inline.
std::string_view html();

/// The same, for `Content-Encoding: gzip`.
std::string_view gzipped();

/// The `Content-Security-Policy` to serve it with.
std::string_view policy();

}  // namespace gpuherd::page
