#include "runtime/trace/transcription.hpp"

#include <algorithm>
#include <vector>

#include "runtime/trace/disk_table.hpp"

namespace yoke::trace {
namespace {

using runtime::TaskRole;

/// More arrows than this into one writer would hide the chart, and take memory without bound.
constexpr std::size_t kMostArrowsFromReaders = 64;

/// The count of tasks that are ready and not started, at evenly spaced times.
class ReadyCounter {
 public:
  ReadyCounter(Stamp first, Stamp last)
      : first_(first), period_(std::max<Stamp>(0, last - first) / kSamples + 1) {}

  void add(Stamp ready, Stamp started) {
    if (ready >= started) return;
    ++changes_[sample_after(ready)];
    --changes_[sample_after(started)];
  }
  void write(EventWriter& writer) const {
    std::int64_t count = 0;
    for (Stamp i = 0; i <= kSamples; ++i) {
      count += changes_[i];
      if (i == 0 || changes_[i] != 0) writer.ready_tasks(first_ + i * period_, count);
    }
  }

 private:
  static constexpr Stamp kSamples = 65536;

  [[nodiscard]] Stamp sample_after(Stamp time) const {
    return std::clamp<Stamp>((time - first_) / period_ + 1, 0, kSamples);
  }

  Stamp first_;
  Stamp period_;
  std::vector<std::int64_t> changes_ = std::vector<std::int64_t>(kSamples + 1);
};

class Transcriber {
 public:
  Transcriber(const std::filesystem::path& scratch_directory, EventWriter& writer)
      : writer_(writer), rows_(scratch_directory), ready_(writer.origin(), writer.end()) {}

  void read_event(Unpacker& records) {
    Tag tag{};
    records.number(tag);
    if (tag == Tag::run) {
      RunRecord run;
      RunRecord& row = rows_.edit(records.read(run).id).run;
      if (!run.has(RunRecord::kOnTrack)) run.start = row.start;
      row = run;
    } else if (tag == Tag::copy) {
      CopyRecord copy;
      writer_.copy(records.read(copy));
    } else if (tag == Tag::wait) {
      WaitRecord wait;
      writer_.wait(records.read(wait));
      if (wait.kind == WaitKind::guard) rows_.edit(wait.target).run.start = wait.end;
    } else {
      MemoryRecord memory;
      writer_.memory(records.read(memory));
    }
  }

  void read_graph(Unpacker& records) {
    Tag tag{};
    records.number(tag);
    if (tag == Tag::data) {
      DataRecord data;
      writer_.data(records.read(data));
      return;
    }
    records.read(submission_);
    if ((submission_.flags & SubmissionRecord::kUnusual) == 0) {
      submission_.priority = 0;
      submission_.parent = submission_.group = 0;
      submission_.after.clear();
    }
    write_task(submission_);
  }

  void finish() { ready_.write(writer_); }

 private:
  struct Row {
    RunRecord run;
    Stamp settled;  ///< When it and all that it follows had ended.
    /// Where its arrows start: itself if a worker ran it, or else the last such task before it.
    TaskId source;
  };

  void write_task(const SubmissionRecord& task) {
    RunRecord run = rows_.get(task.id).run;
    // A guard may outlast the runtime, and so may what waits for it.
    if (run.id == 0) run.end = writer_.end();
    if (!run.has(RunRecord::kOnTrack) && (task.role() != TaskRole::guard || run.start == 0)) {
      run.start = run.end;
    }
    writer_.task(task, run);

    Stamp ready = task.time;
    sources_.clear();
    for (const TaskId id : precedence_.add(task.id, task.role(), task.uses, task.after)) {
      const Row earlier = rows_.get(id);
      ready = std::max(ready, earlier.settled);
      if (earlier.source != 0) sources_.push_back(rows_.get(earlier.source).run);
    }
    if (task.role() == TaskRole::release || task.role() == TaskRole::close) {
      for (const Use& use : task.uses) precedence_.forget(use.data);
    }

    Row row{run, std::max(ready, run.end), task.id};
    if (run.has(RunRecord::kOnTrack)) {
      ready_.add(ready, run.start);
      std::ranges::sort(sources_, {}, &RunRecord::id);
      sources_.erase(std::ranges::unique(sources_, {}, &RunRecord::id).begin(), sources_.end());
      for (const RunRecord& source : sources_) writer_.arrow(source, run);
    } else {
      row.source = sources_.empty() ? 0 : std::ranges::max(sources_, {}, &RunRecord::end).id;
    }
    rows_.edit(task.id) = row;
  }

  EventWriter& writer_;
  DiskTable<Row> rows_;
  ReadyCounter ready_;
  Precedence precedence_{kMostArrowsFromReaders};
  SubmissionRecord submission_;
  std::vector<RunRecord> sources_;
};

}  // namespace

void transcribe(Spool& graph, Spool& events, const std::filesystem::path& scratch_directory,
                EventWriter& writer) {
  Transcriber transcriber(scratch_directory, writer);
  events.read([&](Unpacker& records) {
    while (!records.empty()) transcriber.read_event(records);
  });
  graph.read([&](Unpacker& records) {
    while (!records.empty()) transcriber.read_graph(records);
  });
  transcriber.finish();
}

}  // namespace yoke::trace
