#include "runtime/mpi/library.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <utility>
#include <vector>

#include "support/thread.hpp"
#include "yoke/error.hpp"

namespace yoke::mpi::detail {
namespace {

std::atomic<pid_t> starter{0};
std::atomic<int> exit_status{0};

class ArmedHooks {
 public:
  void add(FinalizeHook* hook) {
    const std::lock_guard lock(mutex_);
    hooks_.push_back(hook);
  }
  bool remove(FinalizeHook* hook) {
    const std::lock_guard lock(mutex_);
    return std::erase(hooks_, hook) > 0;
  }
  FinalizeHook* newest() {
    const std::lock_guard lock(mutex_);
    return hooks_.empty() ? nullptr : hooks_.back();
  }

 private:
  std::mutex mutex_;
  std::vector<FinalizeHook*> hooks_;
};

/// Never destroyed, since a global runtime may outlive it.
ArmedHooks& armed_hooks() {
  static auto* const hooks = new ArmedHooks;
  return *hooks;
}

bool is_finalized() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  return finalized != 0;
}

void handle_exit(int status, void* /*unused*/) {
  exit_status = status;
  // MPI_Finalize waits for the other ranks, which may in turn be waiting for one that has failed.
  if (status != 0 || starter != ::getpid() || is_finalized()) return;
  // Any thread but the first may be in a task, which a runtime would wait for.
  if (armed_hooks().newest() != nullptr && ::gettid() != ::getpid()) return;
  if (FinalizeHook::fire_all_at_exit()) MPI_Finalize();
}

const char* name_of_level(int level) {
  if (level == MPI_THREAD_SINGLE) return "MPI_THREAD_SINGLE";
  return level == MPI_THREAD_FUNNELED ? "MPI_THREAD_FUNNELED" : "MPI_THREAD_SERIALIZED";
}

}  // namespace

void check(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw Error(ErrorCode::mpi_failed, fmt::format("MPI failed in {}: {}", call, text.data()));
}

void require_mpi() {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (is_finalized()) {
    throw Error(ErrorCode::mpi_failed, "MPI has been finalised, and cannot start again");
  }
  int started = 0;
  int level = 0;
  MPI_Initialized(&started);
  if (started == 0) {
    const WorkerMasks masks;  // For the threads that MPI starts.
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level), "MPI_Init_thread");
    starter = ::getpid();
  }
  static bool watches_exit = false;
  if (!std::exchange(watches_exit, true)) ::on_exit(handle_exit, nullptr);
  check(MPI_Query_thread(&level), "MPI_Query_thread");
  if (level < MPI_THREAD_MULTIPLE) {
    throw Error(ErrorCode::mpi_failed,
                fmt::format("MPI's thread level is {}, but Yoke needs MPI_THREAD_MULTIPLE: ask "
                            "MPI_Init_thread for it, or let the runtime start MPI",
                            name_of_level(level)));
  }
}

bool is_exiting_in_failure() { return exit_status != 0; }

// The standard has MPI_Finalize delete MPI_COMM_SELF's attributes while MPI is still whole.
FinalizeHook::FinalizeHook(Action action) : action_(std::move(action)) {
  check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, fire, &key_, nullptr),
        "MPI_Comm_create_keyval");
  check(MPI_Comm_set_attr(MPI_COMM_SELF, key_, this), "MPI_Comm_set_attr");
  armed_hooks().add(this);
}

void FinalizeHook::disarm() noexcept {
  if (!armed_hooks().remove(this)) return;
  MPI_Comm_delete_attr(MPI_COMM_SELF, key_);
  MPI_Comm_free_keyval(&key_);
}

int FinalizeHook::fire(MPI_Comm /*communicator*/, int /*key*/, void* hook, void* /*unused*/) {
  auto* const self = static_cast<FinalizeHook*>(hook);
  if (armed_hooks().remove(self)) self->action_();
  return MPI_SUCCESS;
}

bool FinalizeHook::fire_all_at_exit() {
  bool in_step = true;
  while (FinalizeHook* const hook = armed_hooks().newest()) {
    hook->disarm();
    in_step = hook->action_() && in_step;
  }
  return in_step;
}

}  // namespace yoke::mpi::detail
