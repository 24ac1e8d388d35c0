#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "perfmodels/bus_model.hpp"
#include "perfmodels/codelet_model.hpp"
#include "perfmodels/store/store.hpp"
#include "runtime/graph/codelets/codelet_state.hpp"
#include "runtime/graph/submit_lock.hpp"
#include "runtime/platform/machine.hpp"
#include "support/threads/periodic.hpp"

namespace yoke::runtime {

/// A runtime's performance models, which are loaded on first use.
class Models {
 public:
  Models(const Machine& machine, const std::filesystem::path& sampling_dir);

  /// Drops the lock while it reads a new codelet's file.
  void load(const CodeletKind& codelet, SubmitLock& submit_lock) YOKE_REQUIRES(kSubmitLock) {
    if (codelet.index >= codelets_.size() || !codelets_[codelet.index].model)
      read(codelet, submit_lock);
  }

  // `model_for`, `preview` and `note_submitted` require that the codelet has been loaded.
  perf::ShapeModel& model_for(const CodeletKind& codelet, std::span<const detail::Use> uses,
                              const detail::TaskTraits* traits = nullptr)
      YOKE_REQUIRES(kSubmitLock);
  /// Like `model_for`, for a task that will not run. It leaves the models as they are.
  std::shared_ptr<perf::ShapeModel> preview(const CodeletKind& codelet,
                                            std::span<const detail::Use> uses,
                                            const detail::TaskTraits* traits)
      YOKE_REQUIRES(kSubmitLock);
  /// Warns, once in a run, if energy has a weight that cannot apply to a user's task.
  void note_submitted(const CodeletKind& codelet) YOKE_REQUIRES(kSubmitLock) {
    if (!std::exchange(codelets_[codelet.index].submitted, true)) check_energies(codelet);
  }

  perf::LinkModel& link(sched::Node gpu, bool to_gpu, bool pinned) {
    return *links_[4 * (gpu - 1) + (to_gpu ? 0 : 2) + (pinned ? 0 : 1)];
  }

  /// Adds what has been measured since the last call to the sampling directory. Tasks may be
  /// running.
  void save(SubmitMutex& submit_lock);

 private:
  struct Loaded {
    std::unique_ptr<perf::CodeletModel> model;
    bool submitted = false;
  };

  void check_energies(const CodeletKind& codelet) YOKE_REQUIRES(kSubmitLock);
  void read(const CodeletKind& codelet, SubmitLock& submit_lock) YOKE_REQUIRES(kSubmitLock);

  const Machine& machine_;
  perf::Store store_;
  perf::BusModel bus_;
  std::vector<perf::LinkModel*> links_;
  std::vector<Loaded> codelets_ YOKE_GUARDED_BY(kSubmitLock);  ///< By `CodeletKind::index`.
  bool warned_of_energy_ YOKE_GUARDED_BY(kSubmitLock) = false;
};

/// Calls `save` now and then during a run, so that a run that is killed loses few of its timings.
Periodic start_autosaving(std::function<void()> save);

}  // namespace yoke::runtime
