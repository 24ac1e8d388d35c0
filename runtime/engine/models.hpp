#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "perfmodels/bus_model.hpp"
#include "perfmodels/codelet_model.hpp"
#include "perfmodels/store.hpp"
#include "runtime/engine/machine.hpp"
#include "runtime/graph/codelet_state.hpp"

namespace yoke::runtime {

/// A runtime's performance models: loaded on first use, and saved when it stops.
class Models {
 public:
  Models(const Machine& machine, const std::filesystem::path& sampling_dir);

  /// Requires the submit lock, which it drops while it reads a codelet's file.
  perf::ShapeModel& model_for(const CodeletKind& codelet, std::span<const detail::Use> uses,
                              std::unique_lock<std::mutex>& submit_lock);

  perf::LinkModel& link(sched::Node gpu, bool to_gpu, bool pinned) {
    return *links_[4 * (gpu - 1) + (to_gpu ? 0 : 2) + (pinned ? 0 : 1)];
  }

  /// The variants of a codelet that a GPU of this machine can run.
  [[nodiscard]] unsigned gpu_variants(const CodeletKind& codelet) const;

  /// Requires that no task runs.
  void save();

 private:
  std::unique_ptr<perf::CodeletModel> load(const CodeletKind& codelet);

  std::vector<perf::Hardware> hardware_;
  bool simulated_;
  perf::Store store_;
  perf::BusModel bus_;
  std::vector<perf::LinkModel*> links_;
  std::vector<std::unique_ptr<perf::CodeletModel>> codelets_;  ///< By `CodeletKind::index`.
};

}  // namespace yoke::runtime
