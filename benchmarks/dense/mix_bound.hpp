#pragma once

#include <utility>

namespace bench {

/// The times in which all of one codelet's tasks would run on each kind of device alone.
struct TimesAlone {
  double cpus;
  double gpus;
};

/// The least time for two codelets whose tasks may be divided freely between the two kinds. The
/// optimum gives the GPUs work in order of their advantage, until both kinds end together.
inline double linear_programming_bound(TimesAlone a, TimesAlone b) {
  if (a.cpus * b.gpus < b.cpus * a.gpus) std::swap(a, b);
  if (a.gpus >= b.cpus) return a.gpus * (a.cpus + b.cpus) / (a.cpus + a.gpus);
  return b.cpus * (a.gpus + b.gpus) / (b.cpus + b.gpus);
}

}  // namespace bench
