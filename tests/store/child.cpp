#include "tests/store/child.hpp"

#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <system_error>

namespace test {
namespace {

/// What is buffered would be printed twice.
pid_t flush_and_fork() {
  static_cast<void>(std::fflush(nullptr));
  return ::fork();
}

}  // namespace

Child::Child(const std::function<void()>& body) : process_(flush_and_fork()) {
  if (process_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (process_ > 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  EXPECT_NO_THROW(body());
  static_cast<void>(std::fflush(nullptr));
  ::_exit(testing::Test::HasFailure() ? 1 : 0);
}

Child::~Child() {
  send(SIGKILL);
  while (!has_ended_) wait();
}

int Child::wait() {
  int status = -1;
  has_ended_ = ::waitpid(process_, &status, WUNTRACED) < 0 || !WIFSTOPPED(status);
  return status;
}

bool Child::succeeds() { return wait() == 0; }

bool Child::stops() {
  wait();
  return !has_ended_;
}

bool Child::is_killed() {
  const int status = wait();
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
}

void Child::send(int signal) const {
  if (!has_ended_) ::kill(process_, signal);
}

void give_up_root() {
  constexpr uid_t kNobody = 65534;
  if (::geteuid() == 0 && ::setuid(kNobody) != 0) ::_exit(1);
}

bool can_give_up_root() {
  Child user([folder = std::filesystem::temp_directory_path()] {
    give_up_root();
    if (::access(folder.c_str(), W_OK | X_OK) != 0) ::_exit(1);
  });
  return user.succeeds();
}

}  // namespace test
