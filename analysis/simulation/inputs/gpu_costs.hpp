#pragma once

#include <compare>
#include <cstddef>
#include <map>
#include <vector>

#include "analysis/simulation/inputs/scenario.hpp"
#include "analysis/trace/trace.hpp"

namespace yoke::simulation {

/// What starting an operation takes of a GPU's worker: see `trace::Issue`.
struct HostCost {
  double lead_us = 0;
  double call_us = 0;
};

struct CopyKind {
  drivers::Stream stream = drivers::kUploadStream;
  drivers::Link link = drivers::Link::pinned;
  std::size_t bytes = 0;

  auto operator<=>(const CopyKind&) const = default;
};

struct CopyCost {
  HostCost host;
  double device_us = 0;  ///< From `trace::start_of_work`.
};

/// What copies cost, and what launches cost the host. The first few of a kind pay for handles, code
/// and memory, whichever tasks they are. So on each GPU the nth costs what the recorded nth did.
class GpuCosts {
 public:
  explicit GpuCosts(const trace::Trace& trace);

  [[nodiscard]] HostCost launch(unsigned gpu, unsigned shape, std::size_t nth) const;
  /// The `described` GPU's bus model serves for links that the trace never used.
  [[nodiscard]] CopyCost copy(unsigned gpu, const CopyKind& kind, std::size_t nth,
                              const trace::Gpu& described, const Scenario& scenario) const;

 private:
  /// The recorded operations of one kind.
  class Series {
   public:
    void add(unsigned gpu, const trace::Issue& issue, double device_us);
    void settle();

    [[nodiscard]] bool empty() const { return count_ == 0; }
    [[nodiscard]] std::size_t size() const { return count_; }
    [[nodiscard]] HostCost at(unsigned gpu, std::size_t nth) const;
    [[nodiscard]] double mean_device_us() const { return device_us_ / static_cast<double>(count_); }

   private:
    std::vector<std::vector<HostCost>> by_gpu_;
    std::size_t longest_ = 0;
    HostCost usual_;
    double device_us_ = 0;
    std::size_t count_ = 0;
  };

  struct Volume {
    double megabytes = 0;
    double us = 0;
  };

  [[nodiscard]] trace::LinkSpeed speed_for(const CopyKind& kind, const trace::Gpu& described) const;

  std::vector<Series> launches_;  ///< By shape.
  HostCost usual_launch_{1, 4};   ///< Over all shapes.
  std::map<CopyKind, Series> copies_;
  std::map<CopyKind, Volume> large_copies_;  ///< With no `bytes` in the key.
};

}  // namespace yoke::simulation
