#include "support/environment.hpp"

#include <cstdlib>
#include <system_error>

#include "support/text.hpp"

namespace yoke {

std::string environment_variable(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we never set any.
  return value != nullptr && !normalised(value).empty() ? value : "";
}

std::filesystem::path path_as_typed(const std::string& text) {
  const std::string home = environment_variable("HOME");
  return text.starts_with("~/") && !home.empty() ? home + text.substr(1) : text;
}

std::filesystem::path user_cache_directory(const char* folder) {
  namespace fs = std::filesystem;
  if (const fs::path cache = environment_variable("XDG_CACHE_HOME"); cache.is_absolute()) {
    return cache / "yoke" / folder;
  }
  std::error_code error;
  const fs::path home = environment_variable("HOME");
  return fs::is_directory(home, error) ? home / ".cache/yoke" / folder : fs::path();
}

}  // namespace yoke
