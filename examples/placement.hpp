#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <ostream>
#include <string>
#include <yoke/yoke.hpp>

/// Counts where tasks ran.
class Placement {
 public:
  /// Call from a body.
  void note(const char* codelet) {
    const yoke::Worker& worker = *yoke::this_worker();
    const std::lock_guard lock(mutex_);
    ++tasks_[codelet][worker.kind == yoke::On::cpu ? "cpu" : worker.name];
  }

  /// Requires that the tasks have ended.
  friend std::ostream& operator<<(std::ostream& out, const Placement& placement) {
    for (const auto& [codelet, places] : placement.tasks_) {
      const char* separator = " ran: ";
      out << codelet;
      for (const auto& [place, count] : places) {
        out << separator << count << " on " << place;
        separator = ", ";
      }
      out << '\n';
    }
    return out;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::map<std::string, std::size_t>> tasks_;
};

/// A pure codelet with these two bodies, whose calls `placement` counts. The counts affect no
/// result.
template <class... Parameters>
auto counted_codelet(const char* name, Placement& placement, void (*cpu)(Parameters...),
                     void (*cuda)(yoke::Gpu&, Parameters...)) {
  return yoke::Codelet<Parameters...>(name)
      .cpu([=, &placement](Parameters... given) {
        placement.note(name);
        cpu(given...);
      })
      .cuda([=, &placement](yoke::Gpu& gpu, Parameters... given) {
        placement.note(name);
        cuda(gpu, given...);
      })
      .pure();
}
