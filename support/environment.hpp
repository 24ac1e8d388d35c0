#pragma once

#include <filesystem>
#include <string>

namespace yoke {

/// Empty if it is unset or blank.
std::string environment_variable(const char* name);

/// A folder within Yoke's part of the user's cache, or an empty path if the user has no home.
std::filesystem::path user_cache_directory(const char* folder);

}  // namespace yoke
