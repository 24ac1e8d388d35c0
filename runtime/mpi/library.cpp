#include "runtime/mpi/library.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "yoke/error.hpp"

namespace yoke::mpi::detail {
namespace {

std::atomic<int> armed_hooks{0};
std::atomic<pid_t> starter{0};

bool is_finalized() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  return finalized != 0;
}

/// MPI_Finalize waits for the other ranks, which may in turn be waiting for one that has failed.
void finalize_after_success(int status, void* /*unused*/) {
  if (status == 0 && starter == ::getpid() && armed_hooks == 0 && !is_finalized()) MPI_Finalize();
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
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level), "MPI_Init_thread");
    starter = ::getpid();
    ::on_exit(finalize_after_success, nullptr);
  }
  check(MPI_Query_thread(&level), "MPI_Query_thread");
  if (level < MPI_THREAD_MULTIPLE) {
    throw Error(ErrorCode::mpi_failed,
                fmt::format("MPI's thread level is {}, but Yoke needs MPI_THREAD_MULTIPLE: ask "
                            "MPI_Init_thread for it, or let the runtime start MPI",
                            name_of_level(level)));
  }
}

// The standard has MPI_Finalize delete MPI_COMM_SELF's attributes while MPI is still whole.
FinalizeHook::FinalizeHook(std::function<void()> action) : action_(std::move(action)) {
  check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, fire, &key_, nullptr),
        "MPI_Comm_create_keyval");
  check(MPI_Comm_set_attr(MPI_COMM_SELF, key_, this), "MPI_Comm_set_attr");
  armed_ = true;
  ++armed_hooks;
}

void FinalizeHook::disarm() noexcept {
  if (!std::exchange(armed_, false)) return;
  --armed_hooks;
  MPI_Comm_delete_attr(MPI_COMM_SELF, key_);
  MPI_Comm_free_keyval(&key_);
}

int FinalizeHook::fire(MPI_Comm /*communicator*/, int /*key*/, void* hook, void* /*unused*/) {
  FinalizeHook& self = *static_cast<FinalizeHook*>(hook);
  if (std::exchange(self.armed_, false)) {
    --armed_hooks;
    self.action_();
  }
  return MPI_SUCCESS;
}

}  // namespace yoke::mpi::detail
