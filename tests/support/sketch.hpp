#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/trace/trace.hpp"

namespace test {

namespace trace = yoke::trace;

/// Has all that could break out of a string in HTML, JSON, DOT, a shell or a terminal.
inline const std::string kHostileName =
    "</script><!--<img src=x>\"'\\N&lt;{{chart}}\n\x1b[2J\xc2\x9b\xff caf\xc3\xa9";
inline const std::string kHostileNameShown =
    "</script><!--<img src=x>\"'\\N&lt;{{chart}}\\x0a\\x1b[2J\\xc2\\x9b\\xff caf\xc3\xa9";

using Uses = std::vector<trace::Use>;

inline trace::Use reads(trace::DataId data) { return {data, yoke::detail::Access::read}; }
inline trace::Use modifies(trace::DataId data) { return {data, yoke::detail::Access::modify}; }
inline trace::Use commutes(trace::DataId data) { return {data, yoke::detail::Access::commute}; }

/// Builds a trace by hand. Data comes into being when it is first named. A reference that one of
/// these gives lasts until the next call.
class Sketch {
 public:
  Sketch(unsigned cpus, unsigned gpus);

  [[nodiscard]] unsigned stream(unsigned number, unsigned gpu = 0) const {
    return trace_.tracks().of(gpu, number);
  }
  [[nodiscard]] unsigned upload() const { return stream(yoke::drivers::kUploadStream); }
  [[nodiscard]] unsigned download() const { return stream(yoke::drivers::kDownloadStream); }

  /// Later tasks are submitted at this time.
  void at(double time) { now_ = time; }
  /// The task may run only on the track's kind of device.
  trace::Task& run(const std::string& codelet, unsigned track, trace::Interval time,
                   const Uses& uses = {});
  /// The task may run anywhere.
  trace::Task& run_either(const std::string& codelet, unsigned track, trace::Interval time,
                          const Uses& uses = {});
  /// A task that reaches no worker.
  trace::Task& pass(trace::Role role, trace::Interval time, const Uses& uses);
  trace::Copy& copy(unsigned track, trace::DataId data, std::size_t bytes, trace::Interval time);
  /// Blocks the submitter from now until `end`.
  trace::Wait& wait_until(double end, trace::WaitKind kind = trace::WaitKind::all);
  /// Gives the models a timing from before the run.
  void know(const std::string& codelet, unsigned hardware, double us);

  /// With its tasks linked.
  trace::Trace& finished();

 private:
  unsigned shape_of(const std::string& codelet);
  void make_data(trace::DataId data);

  trace::Trace trace_;
  std::map<std::string, unsigned> shapes_;
  double now_ = 0;
};

}  // namespace test
