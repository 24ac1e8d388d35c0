#pragma once

#include <filesystem>
#include <string>

namespace yoke {

/// Empty if it is unset or blank.
std::string environment_variable(const char* name);

/// Reads a leading "~/" as the home directory, which quotes and most launchers keep a shell from
/// doing.
std::filesystem::path path_as_typed(const std::string& text);

/// A folder within Yoke's part of the user's cache, or an empty path if the user has no home.
std::filesystem::path user_cache_directory(const char* folder);

}  // namespace yoke
