#pragma once

#include <string>

namespace yoke::drivers {

/// Names what the thread does while it lives, for Nsight. Without such a tool it costs one branch.
class ProfilerRange {
 public:
  explicit ProfilerRange(const std::string& name) {
    if (open_) begin(name.empty() ? "(unnamed)" : name.c_str());
  }
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange() {
    if (open_) end();
  }

 private:
  static void begin(const char* name);
  static void end();

  static const bool profiler_attached;
  bool open_ = profiler_attached;
};

}  // namespace yoke::drivers
