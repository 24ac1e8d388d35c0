#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "drivers/transfer.hpp"
#include "runtime/data/data_layout.hpp"
#include "runtime/data/fence.hpp"
#include "runtime/data/host_storage.hpp"
#include "runtime/graph/resource.hpp"
#include "runtime/platform/routes.hpp"
#include "support/inline_array.hpp"
#include "support/mutex.hpp"
#include "support/spin_lock.hpp"

namespace yoke::runtime {

/// What stands in a task's way. Either way, the worker of GPU `node` is the one to deal with it.
struct Obstacle {
  Node node;
  std::optional<Fence> fence;  ///< To wait for. Without one, that worker must start a copy.
};

/// A copy that a Datum has counted as started. The caller must enqueue it at once.
struct CopyOrder {
  InlineArray<drivers::Transfer, 1> transfers;  ///< One for each array.
  Stream stream = 0;
  Node from = kHost;
  Node to = kHost;
  drivers::Link link = drivers::Link::pinned;
};

/// A GPU's worker, as the one thread that can start copies to that GPU, and from it to the host.
struct Mover {
  Fence next_upload;
  Fence next_download;

  [[nodiscard]] Node node() const { return next_upload.node(); }
};

/// Where a datum stands for a task on one node.
struct Whereabouts {
  std::optional<Node> download_from;  ///< The GPU that must first send it to the host.
  bool needs_upload = false;
  bool from_peer = false;       ///< That upload does not involve the host.
  std::optional<Node> busy_on;  ///< Another GPU whose unfinished work the task must wait for.
  unsigned streak = 0;          ///< Tasks in a row that could have moved it and did not.
  unsigned uses = 1;            ///< Tasks submitted so far that have yet to use it.
  bool must_return = false;     ///< Writing it there calls for one more copy to the host.
};

/// The memory in which data ends up, and which its parts share.
struct Home {
  Node node = kHost;
  bool borrowed = false;
  bool pinned = false;     ///< Whether GPUs copy its host memory asynchronously from the start.
  bool imaginary = false;  ///< In a simulation, where no memory stands behind any address.
  bool scratch = false;    ///< Its contents mean nothing.
  SpareBlocks* spares = nullptr;
  bool read_only = false;  ///< It was borrowed through a const view, so it never changes.

  /// Whether a wait hands it back to the program.
  [[nodiscard]] bool is_handed_back() const { return borrowed && node == kHost && !read_only; }
};

/// One piece of data and its copies, kept coherent. It runs no thread and calls no device.
///
/// The graph lets a task in once its predecessors are *launched*, so conflicting calls never come
/// at once, but their kernels may still be running. Fences close that gap: a GPU's own are awaited
/// on its streams, and all others on the host. A copy starts only when its source is complete.
///
/// Write-backs are the one thing that the graph does not order. They start only from the sole valid
/// copy, and a writer that has approached another node has made sure that there is no such thing.
class Datum {
 public:
  Datum(DataLayout layout, const Home& home, const Routes& routes);
  /// A part, which takes its contents from the home. The caller keeps the two coherent.
  Datum(Datum& outer, const Box& box);

  [[nodiscard]] const DataLayout& layout() const { return layout_; }
  [[nodiscard]] const Home& home() const { return home_; }
  [[nodiscard]] bool pinned() const {
    return home_.pinned || (storage_ != nullptr && storage_->pinned());
  }

  [[nodiscard]] drivers::Link host_link() const {
    return pinned() ? drivers::Link::pinned : drivers::Link::pageable;
  }
  /// Whether a copy to or from the host holds up the GPU's worker.
  [[nodiscard]] bool copies_block() const {
    return !pinned() && !drivers::is_staged(host_link(), layout_.bytes());
  }

  /// Gives a body's `layout().buffers()` Buffers, and returns their end. A GPU needs `attach`.
  /// These four allocate the host's copy if they must, and throw an Error if memory runs out.
  detail::Buffer* list_buffers(Node node, detail::Buffer* next) {
    for (std::size_t i = 0; i < layout_.arrays(); ++i) *next++ = buffer_on(node, i);
    if (layout_.buffers() > layout_.arrays()) *next++ = layout_.values();
    return next;
  }
  void allocate_on_host();
  void expect_fill_on_host();
  /// For a real GPU's worker that is about to `spill`. It calls the driver.
  void pin_on_host();

  // The rest is for runtimes with GPUs.

  /// The size of the buffer that a task on this GPU needs from its memory.
  [[nodiscard]] std::size_t footprint_on(Node node) const {
    return node == home_.node ? 0 : layout_.footprint();
  }
  void attach(Node node, void* buffer) { replicas_[node].data = static_cast<std::byte*>(buffer); }

  struct Progress {
    std::optional<Obstacle> obstacle;
    std::optional<CopyOrder> copy;
  };
  /// Takes the next step toward a task on `node`; call it again until no obstacle is left. By then
  /// the task may start on the host, or be launched on a GPU behind `local_fences`. A task that
  /// writes without reading kills the old contents at its first step.
  Progress approach(Node node, Need need, const Mover* mover) {
    return step_toward(node, node, need, mover);
  }
  /// The same toward the home, until every fence in the way has passed, wherever it is.
  Progress settle(Need need, const Mover* mover) {
    return step_toward(home_.node, kHost, need, mover);
  }

  /// Appends the unpassed fences that a task on this GPU must follow.
  void local_fences(Node node, Need need, std::vector<Fence>& fences);

  /// Records that task `id` starts on the host, or is launched on a GPU and ends at `end`. A
  /// `flexible` task could have run elsewhere.
  void commit(Node node, Need need, std::uint64_t id, bool flexible, Fence end = {});

  /// Takes back the copy to `node` that ends at `end`, which must not have passed.
  void cancel_copy(Node node, Fence end);
  /// Whether the host counts on that copy for its contents.
  bool is_coming_by(Fence end);
  bool was_last_written_by(std::uint64_t id);

  /// No copy is valid from now on. The next writer still waits for the fences.
  void discard();
  /// Whether the home's copy is valid, and no GPU has a buffer for it. Requires that it has no
  /// task.
  bool is_only_at_home();
  /// Makes the home's copy the only valid one. Requires that a writer has settled.
  void defer_to_home();

  /// Notes the latest task submitted that writes the datum. Until that task commits, it is not
  /// worth writing back.
  void expect_writer(std::uint64_t id) { expected_writer_.store(id, std::memory_order_relaxed); }
  /// Notes a user's task that will use it. Requires the submit lock.
  void expect_use(std::uint64_t id) {
    uses_submitted_.store(uses_submitted_.load(std::memory_order_relaxed) + 1,
                          std::memory_order_relaxed);
    newest_user_.store(id, std::memory_order_relaxed);
  }

  /// Whether to send it home unasked, which pays if no writer is waiting and it is wanted there.
  bool worth_writing_back();
  /// Starts that copy if it is still worth it. An obstacle means that the writer is still running.
  Progress write_back(const Mover& mover);
  /// Whether tasks that use it are still to start. It is only a hint.
  bool has_uses_to_come();

  enum class Eviction {
    done,     ///< The GPU's buffer is no longer the datum's.
    busy,     ///< A kernel or a copy is using it.
    dirty,    ///< It holds the only copy, and is ready to `spill`.
    leaving,  ///< It is on its way to the host.
  };
  /// Only that GPU's worker may call these three, for a buffer that no unlaunched task counts on.
  Eviction try_to_evict(Node node);
  bool is_ready_to_spill(Node node);
  std::optional<CopyOrder> spill(const Mover& mover);
  /// Gives up a GPU's copy, whatever it holds. Requires that a writer has settled.
  void detach(Node node);

  Whereabouts locate(Node node, Need need);

 private:
  struct Replica {
    std::byte* data = nullptr;  ///< Unused for the host and the home.
    bool valid = false;         ///< It holds the latest contents, once `ready` has passed.
    Fence ready;
    std::vector<Fence> peer_reads;
  };

  detail::Buffer buffer_on(Node node, std::size_t array) {
    if (node == home_.node) {
      return layout_.at_home(array, home_.borrowed ? nullptr : storage_->data());
    }
    return layout_.packed_at(array, node == kHost ? storage_->data() : replicas_[node].data);
  }

  Progress step_toward(Node target, Node observer, Need need, const Mover* mover);
  [[nodiscard]] std::optional<Node> nearest_copy(Node target) const YOKE_REQUIRES(lock_);
  [[nodiscard]] bool is_sole_copy(Node node) const YOKE_REQUIRES(lock_);
  [[nodiscard]] std::optional<Fence> foreign_fence(Node node, Need need) const YOKE_REQUIRES(lock_);
  [[nodiscard]] bool wants_write_back() const YOKE_REQUIRES(lock_);
  [[nodiscard]] unsigned uses_to_come() const YOKE_REQUIRES(lock_) {
    return uses_submitted_.load(std::memory_order_relaxed) - uses_made_;
  }
  Progress fetch(Node target, Node source, const Mover* mover) YOKE_REQUIRES(lock_);
  CopyOrder start_copy(Node from, Node to, Fence end) YOKE_REQUIRES(lock_);
  void invalidate() YOKE_REQUIRES(lock_);

  const Home home_;
  HostStorage* const storage_;  ///< Null for borrowed host memory. A part may share the whole's.
  const DataLayout layout_;
  HostStorage own_storage_;
  const Routes& routes_;

  alignas(kCacheLine) SpinLock lock_;
  std::vector<Replica> replicas_;                    ///< By node.
  Fence written_ YOKE_GUARDED_BY(lock_);             ///< The end of the last write.
  std::vector<Fence> users_ YOKE_GUARDED_BY(lock_);  ///< The latest read or copy on each stream.
  std::atomic<std::uint64_t> expected_writer_{0};
  std::atomic<std::uint64_t> newest_user_{0};
  std::atomic<unsigned> uses_submitted_{0};
  unsigned uses_made_ YOKE_GUARDED_BY(lock_) = 0;
  std::uint64_t last_writer_ YOKE_GUARDED_BY(lock_) = 0;
  unsigned streak_ YOKE_GUARDED_BY(lock_) = 0;
  bool written_back_ YOKE_GUARDED_BY(lock_) =
      false;  ///< Unasked, and the host has not used it since.
  bool write_back_wasted_ YOKE_GUARDED_BY(lock_) = false;  ///< A GPU wrote it again after that.
};

}  // namespace yoke::runtime
