// A libcuda that gets as far as telling its version, and then fails as the environment says.
#include <cstdlib>
#include <string_view>

namespace {

int number_from(const char* variable) {
  const char* const text = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  return text != nullptr ? static_cast<int>(std::strtol(text, nullptr, 10)) : 0;
}

int fail() { return number_from("BROKEN_DRIVER_ERROR"); }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int cuInit(unsigned /*flags*/) { return fail(); }

extern "C" int cuDriverGetVersion(int* version) {
  *version = number_from("BROKEN_DRIVER_VERSION");
  return 0;
}

extern "C" int cuGetProcAddress_v2(const char* symbol, void** function, int /*version*/,
                                   unsigned long /*flags*/, int* status) {
  const std::string_view name = symbol;
  *function = reinterpret_cast<void*>(fail);
  if (name == "cuDriverGetVersion") *function = reinterpret_cast<void*>(cuDriverGetVersion);
  if (name == "cuGetProcAddress") *function = reinterpret_cast<void*>(cuGetProcAddress_v2);
  if (status != nullptr) *status = 0;
  return 0;
}
// NOLINTEND(readability-identifier-naming)
