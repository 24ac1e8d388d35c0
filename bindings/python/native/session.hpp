#pragma once

#include <atomic>
#include <memory>

#include "bindings/python/native/interpreter.hpp"
#include "runtime/api/port.hpp"

namespace yoke::python {

/// What stands behind a `yoke.Runtime`. The package shuts it down before it lets go of it, so it
/// outlives its tasks.
class Session {
 public:
  explicit Session(const Config& config)
      : port_(std::make_unique<runtime::Port>(config, runtime::HostShare())) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    // If the program has interrupted even the wait at exit, some bodies will never return.
    if (is_exiting()) static_cast<void>(port_.release());  // NOLINT(bugprone-unused-return-value)
  }

  [[nodiscard]] runtime::Port& port() const { return *port_; }

  /// Once it is set, no further body is called.
  std::atomic<bool> is_interrupted{false};
  // The GIL guards these two.
  unsigned submitted = 0;
  bool is_shut_down = false;

 private:
  std::unique_ptr<runtime::Port> port_;
};

void bind_session(nb::module_& module);

}  // namespace yoke::python
