#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "runtime/mpi/copies.hpp"
#include "runtime/mpi/library.hpp"
#include "runtime/mpi/partials.hpp"
#include "runtime/mpi/record_pool.hpp"
#include "support/fork.hpp"
#include "yoke/mpi.hpp"

namespace yoke::mpi::detail {

/// What stands behind an mpi::Runtime. Handles share it, so that they can outlive `shut_down`.
///
/// All ranks take a call's transfers in the same order. So the rank that is furthest behind never
/// waits for a call that another has yet to make, whatever their windows hold.
class Coordinator : public std::enable_shared_from_this<Coordinator> {
 public:
  Coordinator(MPI_Comm communicator, const Config& config);

  [[nodiscard]] const Station& station() const { return station_; }
  [[nodiscard]] bool is_inherited() const { return generation_ != fork_generation(); }
  [[nodiscard]] Traffic traffic() const;
  [[nodiscard]] Stats stats() const;

  // The runtime's calls, in coordinator.cpp.
  void submit(const TaskOptions& options, const yoke::detail::CodeletPtr& codelet,
              std::span<const Use> uses, const Launcher& launcher);
  void wait();
  void shut_down() noexcept;

  // Handles, in coordinator_data.cpp.
  Share add(int owner, const yoke::detail::DataDescription& data, yoke::detail::Origin origin);
  void publish(std::optional<int> root, std::span<const Use> data);
  void release_copies(std::span<const Use> data);
  std::shared_ptr<Handle> prepare_guard(Brief& brief, Access access);
  /// Once the guard has been granted or refused, if `prepare_guard` gave a handle.
  void end_wait_for_guard();
  void discard(Brief& brief);
  /// Once its last share has gone. Any thread may call it.
  static void destroy(Brief& brief) noexcept;

 private:
  [[nodiscard]] bool is_at_home() const {
    return std::this_thread::get_id() == thread_ && !is_inherited();
  }
  [[nodiscard]] bool is_leaving() const {
    return std::uncaught_exceptions() > exceptions_at_start_ || is_exiting_in_failure();
  }
  /// Throws an Error unless this thread may make the call now.
  void admit(const char* call) {
    if (!is_at_home() || !station_.port || breakage() != nullptr) refuse(call);
  }
  [[noreturn]] void refuse(const char* call);
  [[nodiscard]] const Fault* breakage() const { return station_.courier->exchange().breakage(); }
  [[noreturn]] void throw_breakage();

  /// Does `work` as the journal's next call. If it throws, this rank has not done what the others
  /// count on, and so the runtime breaks.
  template <class Work>
  void step(Call call, std::uint64_t details, const Work& work,
            const runtime::CodeletKind* codelet = nullptr) {
    station_.journal.begin(call, codelet, details);
    try {
      work();
    } catch (...) {
      break_for_exception();
    }
    station_.journal.end();
  }
  [[noreturn]] void break_for_exception();

  /// For a task of another rank. Returns false if it may change anything here but the journal.
  bool try_to_skip(const runtime::CodeletKind& codelet, std::span<const Use> uses, int rank);
  [[gnu::noinline]] void take_part(const TaskOptions& options,
                                   const yoke::detail::CodeletPtr& codelet,
                                   std::span<const Use> uses, const Launcher& launcher, int rank);
  void provide_operands(std::span<const Use> uses, int rank);
  void note_results(std::span<const Use> uses, int rank);
  void launch(const TaskOptions& options, const yoke::detail::CodeletPtr& codelet,
              std::span<const Use> uses, const Launcher& launcher);
  void end_reductions();
  /// Returns false at once if a guard of this thread holds any up.
  bool try_wait_for_own_tasks();
  /// Collective: on any rank, since the last time that this was asked.
  bool has_any_transfer_failed();
  [[nodiscard]] bool is_any_transfer_stuck() const;
  void break_for_guard(const char* call) const;

  [[nodiscard]] std::uint64_t fingerprint_of(std::span<const Use> data, const char* call) const;
  void prepare_host_access(Brief& brief, const char* call, std::optional<Call> change);
  void drop(Brief& brief) noexcept;
  void give_back_memory(Brief& brief);

  const unsigned generation_ = fork_generation();
  const std::thread::id thread_ = std::this_thread::get_id();
  const int exceptions_at_start_ = std::uncaught_exceptions();
  Station station_;
  Lookahead lookahead_{station_};
  Copies copies_{station_, lookahead_};
  Partials partials_{station_, lookahead_};
  RecordPool record_pool_;
  std::uint64_t records_ = 0;
  std::uint64_t failed_transfers_ = 0;
  bool breakage_was_thrown_ = false;
  std::vector<yoke::detail::Use> local_uses_;
  FinalizeHook finalize_hook_{[this] {
    shut_down();
    return breakage() == nullptr;
  }};
};

}  // namespace yoke::mpi::detail
