// What lets a child of `fork` tell inherited state from its own.
#pragma once

namespace yoke {

/// How many forks lie between the program's start and this process. It costs one relaxed load.
unsigned fork_generation() noexcept;

/// Makes other threads' forks wait while it lives. Make one before taking a process-wide lock or
/// initialising a static, so that no child finds either half done. They may nest.
class ForkDelay {
 public:
  ForkDelay() noexcept;
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

}  // namespace yoke
