#include "perfmodels/bus_model.hpp"

#include <algorithm>

namespace yoke::perf {
namespace {

// For a link that has no timings: 25 GB/s for pinned memory, and 6.7 GB/s for pageable.
constexpr double kTypicalLatencyUs = 10;
constexpr double kTypicalPinnedUsPerMb = 40;
constexpr double kTypicalPageableUsPerMb = 150;

double megabytes(std::size_t bytes) { return static_cast<double>(bytes) / 1e6; }

}  // namespace

double LinkModel::latency_us() const {
  return latency_us_.warm() ? latency_us_.value().value_or(0) : kTypicalLatencyUs;
}

double LinkModel::predict_us(std::size_t bytes) const {
  const double typical = pinned_ ? kTypicalPinnedUsPerMb : kTypicalPageableUsPerMb;
  const double us = latency_us() + megabytes(bytes) * us_per_mb_.value().value_or(typical);
  // Large pageable copies are staged by many threads, and say nothing of those that CUDA makes.
  const bool is_unlike_those_timed =
      !pinned_ && bytes > kLargestSmallCopy && bytes < kSmallestLargeCopy;
  return is_unlike_those_timed ? std::max(us, kTypicalLatencyUs + megabytes(bytes) * typical) : us;
}

Estimate* LinkModel::informed_by(std::size_t bytes) {
  if (bytes <= kLargestSmallCopy) return &latency_us_;
  return bytes >= kSmallestLargeCopy ? &us_per_mb_ : nullptr;
}

void LinkModel::record(std::size_t bytes, double us, bool cold) {
  if (bytes <= kLargestSmallCopy) {
    latency_us_.record(us, cold);
  } else {
    // An overestimated latency must not make the bytes look free.
    us_per_mb_.record(std::max(us - latency_us(), us / 2) / megabytes(bytes), cold);
  }
}

void LinkModel::seed(const LinkRecord& saved) {
  latency_us_.seed(saved.latency_us);
  us_per_mb_.seed(saved.us_per_mb);
}

BusModel::BusModel(std::span<const Hardware> hardware, const BusRecord& saved)
    : host_(hardware.front().model) {
  for (const Hardware& gpu : hardware.subspan(1)) {
    for (const bool to_gpu : {true, false}) {
      for (const bool pinned : {true, false}) {
        const LinkKey key{gpu, to_gpu, pinned, host_};
        LinkModel& link = links_.try_emplace(key, pinned).first->second;
        const auto found = saved.find(key);
        if (found != saved.end() && found->second.plausible()) link.seed(found->second);
      }
    }
  }
}

BusRecord BusModel::take_unsaved() {
  BusRecord fresh;
  for (auto& [key, link] : links_) {
    LinkRecord record = link.take_unsaved();
    if (record.latency_us.samples + record.us_per_mb.samples > 0) fresh[key] = std::move(record);
  }
  return fresh;
}

}  // namespace yoke::perf
