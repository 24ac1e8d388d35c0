#pragma once

#include <sys/types.h>

#include <functional>

namespace test {

/// A forked process, which is killed at the end of the scope if it is still there.
class Child {
 public:
  explicit Child(const std::function<void()>& body);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Waits for its end. False if it was killed, threw, or failed an expectation.
  bool succeeds();
  /// Each waits until it stops or ends, and says if it did so in this way.
  bool stops();
  bool is_killed();
  void send(int signal) const;

 private:
  int wait();

  pid_t process_;
  bool has_ended_ = false;
};

/// For a child: becomes another user if it is root, whom file modes do not bind.
void give_up_root();
/// Whether there is such a user, and it may make temporary files.
bool can_give_up_root();

}  // namespace test
