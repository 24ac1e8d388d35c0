#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "drivers/transfer.hpp"
#include "runtime/data/buffers/data_layout.hpp"
#include "runtime/data/buffers/host_storage.hpp"
#include "runtime/data/coherence/validity.hpp"
#include "runtime/graph/resource.hpp"
#include "runtime/platform/routes.hpp"

namespace yoke::runtime {

/// A copy that a Datum has counted as started. The caller must enqueue it at once.
struct CopyOrder {
  std::vector<drivers::Transfer> transfers;  ///< One for each array, or for each box.
  std::size_t bytes = 0;
  Stream stream = 0;
  Node from = kHost;
  Node to = kHost;
  drivers::Link link = drivers::Link::pinned;
};

/// A GPU's worker, as the one thread that can start copies to that GPU, and from it to the host.
struct Mover {
  Fence next_upload;
  Fence next_download;
  Fence backlog{};  ///< No further copy may start until this has passed.

  [[nodiscard]] Node node() const { return next_upload.node(); }
};

/// Which buffer a task uses for a handle: the handle's own on a node, or its whole's.
struct Site {
  // NOLINTNEXTLINE(google-explicit-constructor): a node stands for the handle's own buffer there.
  Site(Node its_node, bool is_in_whole = false) : node(its_node), in_whole(is_in_whole) {}

  Node node;
  bool in_whole;  ///< It is the whole's buffer on that GPU, of which the part is a view.
};

/// The copies of one datum that a task would need on some node, from which the policies price that
/// choice. Copies within a GPU count as free.
struct Whereabouts {
  Node download_from = kHost;      ///< A GPU that must first send some of it to the host.
  std::size_t download_bytes = 0;  ///< From that GPU, and from any others like it.
  std::size_t upload_bytes = 0;    ///< From the host.
  std::size_t peer_bytes = 0;      ///< Straight from other GPUs.
  std::optional<Node> busy_on;     ///< Another GPU whose unfinished work the task must wait for.
  unsigned streak = 0;             ///< Tasks in a row that have lost by running where it is.
  unsigned uses = 1;               ///< Tasks submitted so far that have yet to use it.
  bool must_return = false;        ///< Writing it there calls for one more copy to the host.
};

/// The memory in which data ends up. A whole and its parts share one buffer there.
struct Home {
  Node node = kHost;
  bool borrowed = false;
  bool pinned = false;     ///< Whether GPUs copy its host memory asynchronously from the start.
  bool scratch = false;    ///< Its contents mean nothing.
  bool read_only = false;  ///< It was borrowed through a const view, so it never changes.
  /// Its own host buffer is pinned when it is made. An interface's copies cannot be staged, so from
  /// pageable memory they would hold up a GPU's worker.
  bool pins_at_once = false;
  /// Where the runtime's own host buffers for it come from. In a simulation there is none, and no
  /// memory stands behind any address.
  BufferSource* host_memory = nullptr;
  SpareBlocks* spares = nullptr;

  /// Whether a wait hands it back to the program.
  [[nodiscard]] bool is_handed_back() const { return borrowed && node == kHost && !read_only; }
};

/// One handle's elements and its buffers for them, kept coherent with those of every handle that
/// overlaps it. Whatever a buffer lacks is copied from the nearest one that has it, whichever
/// handle that belongs to. A Datum runs no thread and calls no device.
///
/// The graph lets a task in once its predecessors are *launched*, so conflicting calls never come
/// at once, but their kernels may still be running. Fences close that gap: a GPU's own are awaited
/// on its streams, and all others on the host. A copy starts only when its source is complete.
///
/// The graph does not order the copies that empty a buffer: write-backs, spills and `vacate`. These
/// take only elements that no other buffer has. A writer that has approached another buffer has
/// made sure that there are none, so a late copy can never land on newer values.
class Datum {
 public:
  Datum(DataLayout layout, const Home& home, const Routes& routes);
  /// A part. `cell` counts from the first element of `outer`. Data that cannot be cut has only the
  /// part that is all of it.
  Datum(Datum& outer, const Box& cell);
  Datum(const Datum&) = delete;
  Datum& operator=(const Datum&) = delete;
  ~Datum();

  [[nodiscard]] const DataLayout& layout() const { return layout_; }
  [[nodiscard]] const Home& home() const { return home_; }
  /// Its elements, within the whole. A whole that has none counts as one, so that it can be lost.
  [[nodiscard]] const Box& box() const { return box_; }
  [[nodiscard]] bool pinned() const {
    return home_.pinned || (storage_ != nullptr && storage_->pinned());
  }

  /// Whether its copy on the host is in a buffer of the runtime's, and not in the program's memory.
  [[nodiscard]] bool has_own_host_buffer() const { return storage_ != nullptr; }

  [[nodiscard]] drivers::Link host_link() const {
    return pinned() ? drivers::Link::pinned : drivers::Link::pageable;
  }
  /// Whether its copies are of pageable memory, and so small that their cost is mostly the host's.
  [[nodiscard]] bool has_small_copies() const {
    return !pinned() && layout_.bytes() < drivers::kSmallestBulkCopy;
  }

  /// Writes a body's `layout().buffers()` Buffers at `next`, and returns their end. On a GPU it
  /// requires `attach`. It and the next three allocate the host's copy if they must, and throw an
  /// Error if memory runs out.
  detail::Buffer* list_buffers(Site site, detail::Buffer* next) {
    for (std::size_t i = 0; i < layout_.arrays(); ++i) {
      *next++ = site.in_whole ? root_.view_on(site.node, box_) : buffer_on(site.node, i);
    }
    if (layout_.buffers() > layout_.arrays()) *next++ = layout_.values();
    return next;
  }
  void allocate_on_host();
  void expect_fill_on_host();
  /// For a real GPU's worker that is about to `spill`. It calls the driver.
  void pin_on_host();

  // These three are for the body that chooses the size of late data.
  /// Gets the host's buffer ahead of `set_size`, or throws an Error.
  std::byte* allocate_unsized_on_host(std::size_t footprint);
  void free_unsized_on_host() { own_storage_.resize(0); }
  /// Requires the submit lock. The body's task has been committed on `node`.
  void set_size(DataLayout layout, Node node);

  // The rest is for runtimes with GPUs.

  /// The size of the buffer that a task on this GPU needs from its memory.
  [[nodiscard]] std::size_t footprint_on(Node node) const {
    return node == home_.node ? 0 : layout_.footprint();
  }
  void attach(Node node, void* buffer);

  /// Whether this part should be a view of its whole's buffer on this GPU, which would end the
  /// copies between its handles there. That takes room for the whole, so it is true only once those
  /// copies add up to the whole's size. Only that GPU's worker may call this and the next.
  [[nodiscard]] bool wants_wholes_buffer(Node node) const {
    return &root_ != this && root_.places_[node].copied_within >= root_.layout_.bytes();
  }
  /// Call it if the whole does not fit. The count of copied bytes starts again.
  void do_without_wholes_buffer(Node node) { root_.places_[node].copied_within = 0; }

  struct Progress {
    std::optional<Obstacle> obstacle;
    std::optional<CopyOrder> copy;
    bool has_more = false;  ///< The same worker has another copy to start, at the next step.
  };
  /// Receives the elements that cannot be saved. It runs under the Validity's lock.
  using OnLoss = std::function<void(const Box&)>;

  // ---- For tasks ----

  /// Takes the next step toward a task at `site`; call it again until no obstacle is left. By then
  /// the task may start on the host, or be launched on a GPU behind `local_fences`. A task that
  /// writes without reading kills the old contents at its first step.
  Progress approach(Site site, Need need, const Mover* mover) {
    return step_toward(site, site.node, need, mover);
  }
  /// Like `approach`, but toward the home. The data has *settled* once no obstacle is left, which
  /// is when every conflicting kernel and copy has ended, on any GPU.
  Progress settle(Need need, const Mover* mover) {
    return step_toward(home_.node, kHost, need, mover);
  }
  /// Like `settle`, for a flush task, which the graph does not order after all writers. It
  /// therefore skips the elements that a writer has approached on a GPU. If `need` writes, the
  /// elements that are at home become invalid in every other buffer.
  Progress flush(Need need, const Mover* mover);
  /// Call it if a `flush` has failed. Reports the elements that it would have brought home.
  void abandon_flush(const OnLoss& on_loss);

  /// Appends the unpassed fences that a task on this GPU must follow.
  void local_fences(Site site, Need need, std::vector<Fence>& fences);

  /// Records that task `id` starts on the host, or is launched on a GPU and ends at `end`. A
  /// `flexible` task would have done better elsewhere.
  void commit(Site site, Need need, std::uint64_t id, bool flexible, Fence end = {});

  /// No copy of its elements is valid from now on. The next writer still waits for the fences.
  void discard();

  Whereabouts locate(Node node, Need need);
  /// A quicker look than `locate`, which may say no when in doubt.
  bool is_all_on(Node node);

  /// Notes the latest task submitted that writes any of the datum. Until that task commits, the
  /// datum is not worth writing back.
  void expect_writer(std::uint64_t id) { expected_writer_.store(id, std::memory_order_relaxed); }
  /// Notes a user's task that will use it. Requires the submit lock.
  void expect_use(std::uint64_t id) {
    uses_submitted_.store(uses_submitted_.load(std::memory_order_relaxed) + 1,
                          std::memory_order_relaxed);
    newest_user_.store(id, std::memory_order_relaxed);
  }
  /// Whether tasks that use it are still to start. It is only a hint.
  bool has_uses_to_come();

  // ---- For sends to other processes. They require some bytes, and a home on the host. ----

  /// A *slice* is a run of the last dimension that has more than one element, so the slices follow
  /// one another in a packed copy.
  [[nodiscard]] std::size_t most_slices() const { return box_.extents()[sliced_dimension()]; }
  /// Starts to bring home the first of so many slices that has yet to start, if the mover can.
  /// `settle` then waits for the slices, and fetches whatever they have left out.
  std::optional<CopyOrder> start_slice(std::size_t slices, const Mover& mover);
  /// How many bytes from the start of a packed copy are at home now.
  std::size_t bytes_at_home();
  enum class Filling : std::uint8_t { partial, under_way, complete };
  /// Whether the handle's own buffer on that GPU has all its elements.
  Filling filling_on(Node node);

  // ---- For copies and kernels that go wrong. Their fences must not have passed. ----

  /// Takes back the copy that ends at `end`.
  void cancel_copy(Fence end);
  /// The elements for which some buffer counts on that copy.
  std::vector<Box> coming_by(Fence end);
  std::vector<Box> last_written_by(std::uint64_t id);

  // ---- Emptying its buffers ----

  /// Whether to send it home unasked, which pays if no writer is waiting and it is wanted there.
  bool worth_writing_back();
  /// Starts the write-back if it is still worth it. An obstacle is a writer that is still running.
  Progress write_back(const Mover& mover);
  /// A wait is handing it back, so it was wanted at home.
  void note_hand_back() { is_handed_back_.store(true, std::memory_order_relaxed); }

  enum class Eviction {
    done,     ///< The GPU's buffer is no longer the datum's.
    busy,     ///< A kernel or a copy is using it.
    dirty,    ///< It has elements that no other buffer has, and is ready to `spill`.
    leaving,  ///< It is on its way to the host.
  };
  /// Only the GPU's worker may evict or spill, and only a buffer that no unlaunched task counts on.
  /// To *spill* is to send the host the elements that no other buffer has.
  Eviction try_to_evict(Node node);
  bool is_ready_to_spill(Node node);
  std::optional<CopyOrder> spill(const Mover& mover);

  // The rest serve to close or release a handle, and require that none of its tasks is left to
  // launch. The first three skip a whole's buffer of which parts are views.
  /// A kernel or copy that is still using the handle, or one of its buffers away from the home.
  std::optional<Obstacle> find_user();
  /// Takes the next step toward giving up those buffers: elements that only they have go home.
  Progress vacate(const Mover* mover);
  /// Like `vacate`, but saves nothing. `on_loss`, if any, is told of the elements that are lost.
  std::optional<Obstacle> abandon_buffers(const OnLoss& on_loss);
  /// Gives up all buffers away from the home at once, and saves nothing. Requires that `settle` has
  /// found no obstacle for a write, so that no kernel or copy is using them.
  void forget_buffers();
  /// Lets go of a GPU's memory. Requires that the buffer has been given up.
  void detach(Node node);
  /// Whether it has any buffer on a GPU, other than the home.
  bool has_gpu_buffers();

 private:
  /// What the datum has in one memory.
  struct Place {
    Replica replica;  ///< In the home's memory, only the whole's is used.
    std::shared_ptr<Seal> seal{};
    // Only a whole uses the rest.
    std::size_t copied_within = 0;  ///< Between its handles' buffers on this GPU.
    bool has_views = false;         ///< Its parts use its buffer.
  };
  /// Chooses the holder from which to copy a piece, or null to leave it.
  using PickSource = std::function<const Piece::Holder*(const Piece&)>;

  /// Its buffer on the host, in which its own elements may be touched. Null if that is borrowed.
  std::byte* host_buffer() {
    if (storage_ == nullptr) return nullptr;
    std::byte* const known = host_buffer_.load(std::memory_order_acquire);
    return known != nullptr ? known : allocate_host_buffer();
  }
  std::byte* allocate_host_buffer();
  detail::Buffer buffer_at(Node node, std::size_t array, std::byte* base) const {
    return node == home_.node ? layout_.at_home(array, base) : layout_.packed_at(array, base);
  }
  detail::Buffer buffer_on(Node node, std::size_t array) {
    return buffer_at(node, array, node == kHost ? host_buffer() : places_[node].replica.data);
  }
  /// The elements of a box, which is given within the whole.
  detail::Buffer view_on(Node node, const Box& box);
  Replica& replica_on(Site site) {
    return (site.node == home_.node || site.in_whole ? root_ : *this).places_[site.node].replica;
  }
  /// Whether closing the handle gives up this buffer.
  [[nodiscard]] bool is_own(const Place& place) const {
    return place.replica.node != home_.node && !place.has_views;
  }
  [[nodiscard]] unsigned sliced_dimension() const;
  std::vector<Box> boxes_where(const Box& box, const std::function<bool(const Piece&)>& chosen);

  /// The pieces that fill its box, which may have to be cut for that.
  const Pieces& pieces() YOKE_REQUIRES(validity_->lock) {
    validity_->look_up(box_, pieces_);
    return pieces_;
  }
  /// The pieces that have its elements, and maybe others too. It cuts none.
  const Pieces& overlapping_pieces() YOKE_REQUIRES(validity_->lock) {
    return validity_->is_current(pieces_) ? pieces_ : validity_->peek(box_);
  }
  /// Some pieces, among which are all that one of its own buffers holds.
  const Pieces& pieces_around(const Replica& replica) YOKE_REQUIRES(validity_->lock) {
    return replica.may_hold ? overlapping_pieces() : validity_->peek({});
  }
  /// The seal that spares such a task a look at the pieces, or null.
  const Seal* seal_for(Site site, Need need) YOKE_REQUIRES(validity_->lock) {
    const Seal* const seal = need.writes ? nullptr : places_[site.node].seal.get();
    return seal != nullptr && !seal->is_broken && seal->replica == &replica_on(site) ? seal
                                                                                     : nullptr;
  }
  /// Rows and columns of one matrix would cut it into single elements. So where the box crosses
  /// many pieces, this first takes those out of their parts' buffers, after which they can be
  /// joined.
  Progress clear_crossings(const Mover* mover) YOKE_REQUIRES(validity_->lock);
  /// Visits the fences of earlier work that conflicts with such a task.
  template <class Visitor>
  void for_each_conflict(Need need, const Visitor& visit) YOKE_REQUIRES(validity_->lock);
  /// Appends those fences, and the ends of the copies that bring the elements to the site.
  void list_fences(Site site, Need need, std::vector<Fence>& fences) YOKE_REQUIRES(validity_->lock);
  std::optional<Obstacle> foreign_conflict(Node observer, Need need) YOKE_REQUIRES(validity_->lock);
  [[nodiscard]] const Piece::Holder* nearest_holder(const Piece& piece, Node target) const;
  void invalidate() YOKE_REQUIRES(validity_->lock);
  void note_use(Replica& replica, Fence end) const {
    if (replica.node != home_.node) add_latest(replica.uses, end);
  }

  Progress step_toward(Site target, Node observer, Need need, const Mover* mover);
  /// Fetches the pieces that the target lacks. With `host_observes`, a copy is an obstacle until it
  /// has ended. With `spares_claimed`, pieces that a writer has claimed are skipped.
  Progress fetch(const Pieces& among, Site target, bool host_observes, bool spares_claimed,
                 const Mover* mover) YOKE_REQUIRES(validity_->lock);
  /// Starts the copies that the mover can, each of which takes a piece one link nearer the site.
  Progress copy_toward(const Pieces& among, Site site, const PickSource& pick, const Mover* mover)
      YOKE_REQUIRES(validity_->lock);
  [[nodiscard]] Node next_hop(Node from, Node target) const;
  static drivers::Link link_between(const Replica& from, const Replica& to);
  struct Shipment;
  CopyOrder start_copy(const Shipment& shipment, Fence end) YOKE_REQUIRES(validity_->lock);
  /// Copies toward `target` the elements that only this buffer has.
  Progress save(const Replica& replica, Node target, const Mover* mover)
      YOKE_REQUIRES(validity_->lock);
  bool is_dirty(const Replica& replica) YOKE_REQUIRES(validity_->lock);
  void forget(Place& place) YOKE_REQUIRES(validity_->lock);
  [[nodiscard]] bool wants_write_back() const YOKE_REQUIRES(validity_->lock) {
    return !write_back_wasted_ && last_writer_ == expected_writer_.load(std::memory_order_relaxed);
  }
  [[nodiscard]] unsigned uses_to_come() const YOKE_REQUIRES(validity_->lock) {
    return uses_submitted_.load(std::memory_order_relaxed) - uses_made_;
  }

  const Home home_;
  HostStorage* const storage_;  ///< Null for borrowed host memory. A part may share the whole's.
  std::atomic<std::byte*> host_buffer_{nullptr};
  DataLayout layout_;  ///< Only `set_size` changes this and `box_`.
  HostStorage own_storage_;
  const Routes& routes_;
  Datum& root_;
  Box box_;

  std::vector<Place> places_;                 ///< By node. Empty if there is no GPU.
  const std::shared_ptr<Validity> validity_;  ///< The whole's, or null if there is no GPU.
  alignas(kCacheLine) Pieces pieces_ YOKE_GUARDED_BY(validity_->lock);
  /// A part's kernels that use its whole's buffer. They need the handle until they end.
  std::vector<Fence> kernels_in_whole_ YOKE_GUARDED_BY(validity_->lock);

  // These only guide placement and write-backs.
  std::atomic<std::uint64_t> expected_writer_{0};
  std::atomic<bool> is_handed_back_{false};  ///< Until its next writer.
  std::atomic<std::uint64_t> newest_user_{0};
  std::atomic<unsigned> uses_submitted_{0};
  unsigned uses_made_ YOKE_GUARDED_BY(validity_->lock) = 0;
  std::uint64_t last_writer_ YOKE_GUARDED_BY(validity_->lock) = 0;
  unsigned streak_ YOKE_GUARDED_BY(validity_->lock) = 0;
  std::size_t copied_in_streak_ YOKE_GUARDED_BY(validity_->lock) = 0;  ///< In bytes.
  /// It went home unasked, and the host has not used it since.
  bool written_back_ YOKE_GUARDED_BY(validity_->lock) = false;
  /// A GPU wrote it again after that.
  bool write_back_wasted_ YOKE_GUARDED_BY(validity_->lock) = false;
};

}  // namespace yoke::runtime
