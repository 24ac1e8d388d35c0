#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <mutex>
#include <new>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "runtime/graph/task_slot.hpp"
#include "runtime/trace/records.hpp"
#include "runtime/trace/spool.hpp"
#include "runtime/trace/trace_file.hpp"

namespace yoke::trace {

/// Notes what a runtime does, and writes the trace when it stops. Formatting would cost more than a
/// small task, so until then the notes go to a Spool. Noting never throws.
class Recorder {
 public:
  /// Begins the file, or throws a std::system_error.
  Recorder(const std::filesystem::path& path, Setup setup, const Timebase& timebase);

  [[nodiscard]] const std::filesystem::path& path() const { return file_.path; }
  [[nodiscard]] const Timebase& timebase() const { return timebase_; }
  [[nodiscard]] Tracks tracks() const {
    return {setup_.cpus, static_cast<unsigned>(setup_.gpus.size())};
  }

  /// A simulation says whose step its one thread is taking.
  struct Author {
    unsigned thread;
    TaskId parent;
  };
  void act_for(const Author& author) { author_ = author; }

  // These three require the submit lock.
  /// Call just before the task is linked.
  void submitted(const runtime::TaskSlot& task, std::span<const runtime::TaskRef> after,
                 TaskId parent) noexcept;
  /// Give the result to `write`, outside the lock.
  std::optional<Spool::Batch> take_full_batch() noexcept {
    if (!Spool::is_full(submissions_)) return std::nullopt;
    return graph_spool_.seal(submissions_);
  }
  /// Later submissions are left out.
  Spool::Batch take_last_batch() noexcept;
  void write(const Spool::Batch& batch) noexcept { graph_spool_.write(batch); }

  /// Only that worker may call it.
  template <class Record>
  void note(sched::WorkerId worker, const Record& record) noexcept {
    Packer& packer = by_worker_[worker].packer;
    pack(packer, record);
    if (Spool::is_full(packer)) event_spool_.write(event_spool_.seal(packer));
  }

  // Any thread may call these three.
  void memory_changed(const MemoryRecord& level) noexcept;
  /// For the end of a task that no worker ran.
  void passed(const runtime::TaskSlot& task) noexcept;
  /// For a wait that ends now.
  void waited(WaitKind kind, std::uint64_t target, Stamp start) noexcept;

  /// Writes the trace, or throws a std::system_error. Requires that the workers have stopped and
  /// the last batch is written. `evictions` is by GPU.
  void finish(std::span<const std::size_t> evictions);

 private:
  struct alignas(kCacheLine) WorkerNotes {
    Packer packer;
  };

  template <class Record>
  void pack(Packer& packer, const Record& record) noexcept {
    try {
      packer.add(record);
    } catch (const std::bad_alloc&) {
      out_of_memory_.store(true);
    }
  }
  template <class Record>
  void note_shared(const Record& record) noexcept;

  void describe(const runtime::TaskSlot& task, std::span<const runtime::TaskRef> after);
  unsigned shape_of(const runtime::TaskSlot& task);
  [[nodiscard]] unsigned thread() const;
  DataId introduce_with_whole(runtime::Handle& handle);
  void introduce(runtime::Handle& handle);
  [[nodiscard]] std::vector<Knowledge> knowledge_of(const perf::ShapeModel& model) const;

  const Setup setup_;
  const Timebase& timebase_;
  TraceFile file_;
  Spool graph_spool_;  ///< Submissions and data, in order.
  Spool event_spool_;
  std::deque<WorkerNotes> by_worker_;
  std::optional<Author> author_;
  std::atomic<bool> out_of_memory_{false};

  // These are guarded by the submit lock.
  alignas(kCacheLine) Packer submissions_;
  SubmissionRecord submission_;
  bool takes_submissions_ = true;
  DataId last_data_ = 0;
  std::vector<Shape> shapes_;
  std::pair<const perf::ShapeModel*, unsigned> last_shape_;
  std::unordered_map<const perf::ShapeModel*, unsigned> shape_indices_;

  alignas(kCacheLine) std::mutex shared_mutex_;
  Packer shared_;
  bool takes_shared_ = true;
};

/// Notes a wait that lasts as long as it does. With no recorder it does nothing.
class WaitNote {
 public:
  WaitNote(Recorder* recorder, WaitKind kind, std::uint64_t target = 0)
      : recorder_(recorder),
        kind_(kind),
        target_(target),
        start_(recorder != nullptr ? recorder->timebase().now() : 0) {}
  WaitNote(const WaitNote&) = delete;
  WaitNote& operator=(const WaitNote&) = delete;
  ~WaitNote() {
    if (recorder_ != nullptr) recorder_->waited(kind_, target_, start_);
  }

 private:
  Recorder* recorder_;
  WaitKind kind_;
  std::uint64_t target_;
  Stamp start_;
};

}  // namespace yoke::trace
