#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace yoke::tool::models {

using Json = nlohmann::ordered_json;

/// As ASCII, so that no name can drive a terminal.
inline void print_json(const Json& document) {
  fmt::print("{}\n", document.dump(2, ' ', true, Json::error_handler_t::replace));
}

}  // namespace yoke::tool::models
