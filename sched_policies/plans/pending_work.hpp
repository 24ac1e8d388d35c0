#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace yoke::sched {

/// Tasks that have yet to start, in submission order, and the data that they need on a GPU.
class PendingWork {
 public:
  using Index = std::uint32_t;

  struct Datum {
    double bytes = 0;
    bool resident = false;
  };
  struct Use {
    Index datum = 0;
    bool reads = true;
    bool writes = false;
  };

  Index add_datum(Datum datum) {
    data_.push_back(datum);
    return static_cast<Index>(data_.size() - 1);
  }
  void add_task(double us) {
    ends_.push_back(ends_.back());
    us_.push_back(us);
  }
  /// These two add to the newest task. It uses a datum once at most, and follows only older tasks.
  void add_use(Use use) {
    uses_.push_back(use);
    ++ends_.back().uses;
  }
  void add_predecessor(Index task) {
    predecessors_.push_back(task);
    ++ends_.back().predecessors;
  }

  [[nodiscard]] Index tasks() const { return static_cast<Index>(ends_.size() - 1); }
  [[nodiscard]] double us(Index task) const { return us_[task]; }
  [[nodiscard]] std::span<const Datum> data() const { return data_; }
  [[nodiscard]] std::span<Datum> data() { return data_; }
  [[nodiscard]] std::span<const Use> uses(Index task) const {
    return {uses_.data() + ends_[task].uses, uses_.data() + ends_[task + 1].uses};
  }
  [[nodiscard]] std::span<const Index> predecessors(Index task) const {
    return {predecessors_.data() + ends_[task].predecessors,
            predecessors_.data() + ends_[task + 1].predecessors};
  }

 private:
  struct Ends {
    std::size_t uses = 0;
    std::size_t predecessors = 0;
  };

  std::vector<Datum> data_;
  std::vector<double> us_;
  std::vector<Use> uses_;
  std::vector<Index> predecessors_;
  std::vector<Ends> ends_{1};
};

}  // namespace yoke::sched
