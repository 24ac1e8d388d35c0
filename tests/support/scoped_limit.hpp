#pragma once

#include <sys/resource.h>

#include <cerrno>
#include <system_error>

namespace test {

/// Sets the soft limit on a resource of the process until the end of the scope, or throws.
class ScopedLimit {
 public:
  ScopedLimit(int resource, rlim_t most) : resource_(resource) {
    check(::getrlimit(resource, &before_));
    const rlimit limit{most, before_.rlim_max};
    check(::setrlimit(resource, &limit));
  }
  ScopedLimit(const ScopedLimit&) = delete;
  ScopedLimit& operator=(const ScopedLimit&) = delete;
  ~ScopedLimit() { ::setrlimit(resource_, &before_); }

 private:
  static void check(int status) {
    if (status != 0) throw std::system_error(errno, std::generic_category(), "cannot set a limit");
  }

  int resource_;
  rlimit before_{};
};

}  // namespace test
