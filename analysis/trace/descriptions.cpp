#include "analysis/trace/descriptions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runtime/data/buffers/data_layout.hpp"
#include "runtime/platform/settings.hpp"
#include "yoke/error.hpp"

namespace yoke::trace {
namespace {

using runtime::kMostCpus;
using runtime::kMostGpus;

std::array<LinkSpeed, 2> read_speeds(const Fields& args, std::string_view key) {
  const std::span<const double> figures = args.list(key);
  if (figures.size() != 4) Fields::refuse(key, "four numbers");
  const auto at = [&](std::size_t i) { return Fields::as_time(key, figures[i]); };
  return {{{at(0), at(1)}, {at(2), at(3)}}};
}

std::vector<Knowledge> read_knowledge(const Fields& args, const std::string& when,
                                      const Setup& setup) {
  const auto column = [&](const char* suffix) {
    const std::span<const double> figures = args.list(when + suffix);
    if (figures.size() != setup.kinds_of_hardware()) {
      Fields::refuse(when + suffix, "a list with an entry for each kind of hardware");
    }
    return figures;
  };
  const auto times = column("_us");
  const auto trusted = column("_trusted");
  const auto warm = column("_warm");
  std::vector<Knowledge> all(times.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (std::isnan(times[i])) continue;
    all[i] = {Fields::as_time(when + "_us", times[i]), trusted[i] != 0, warm[i] != 0};
  }
  return all;
}

Data read_part(const Fields& args, const Trace& trace) {
  Data part;
  part.whole = args.integer("whole", 1, static_cast<std::int64_t>(trace.data.size()));
  const Data& whole = trace.data[part.whole - 1];
  const std::vector<detail::Array>& arrays = whole.arrays;
  if (arrays.empty()) Fields::refuse("whole", "data that has arrays, and is no part itself");
  if (arrays.size() > 1) {
    // Such data cannot be cut, so its only part is all of it.
    part.box.end = {1, 1, 1};
    part.bytes = whole.bytes;
    return part;
  }
  const std::vector<std::uint64_t> begin = args.counts("begin");
  const std::vector<std::uint64_t> end = args.counts("end");
  const std::array extents{arrays[0].buffer.nx, arrays[0].buffer.ny, arrays[0].buffer.nz};
  for (std::size_t d = 0; d < 3; ++d) {
    // A whole with no element counts as one.
    if (begin.size() != 3 || end.size() != 3 || begin[d] > end[d] ||
        end[d] > std::max<std::size_t>(1, extents[d])) {
      Fields::refuse("end", "three indices from \"begin\" to the whole's extents");
    }
    part.box.begin[d] = begin[d];
    part.box.end[d] = end[d];
  }
  part.bytes = part.box.volume() * arrays[0].element_size;
  return part;
}

}  // namespace

Setup read_setup(const Fields& args) {
  if (const std::uint64_t version = args.count("version"); version > kFormatVersion) {
    throw BadTrace(
        fmt::format("is a trace of format version {}, but this yoke reads up to version {}: use a "
                    "newer release",
                    version, kFormatVersion));
  }
  static_cast<void>(args.integer("version", kOldestFormatVersion, kFormatVersion));
  return {args.text("program"),
          args.text("policy"),
          args.flag("calibrating"),
          args.flag("replayed"),
          args.text("cpu_model"),
          static_cast<unsigned>(args.integer("cpus", 0, kMostCpus)),
          {}};
}

Gpu read_gpu(const Fields& args, const Setup& setup) {
  if (setup.gpus.size() == kMostGpus) throw std::invalid_argument("there are too many GPUs");
  Gpu gpu{args.text("name"),
          args.text("kind"),
          args.text("model"),
          args.count("memory_bytes"),
          args.count("budget_bytes"),
          static_cast<unsigned>(args.integer("hardware", 1, setup.kinds_of_hardware())),
          {},
          read_speeds(args, "upload"),
          read_speeds(args, "download"),
          static_cast<unsigned>(args.integer("launchers", 1, 1 + drivers::kSideStreams))};
  for (const std::uint64_t peer : args.counts("peers")) {
    if (peer >= kMostGpus) Fields::refuse("peers", "a list of GPUs' numbers");
    gpu.peers.push_back(static_cast<unsigned>(peer));
  }
  return gpu;
}

Shape read_shape(const Fields& args, const Setup& setup) {
  return {args.text("codelet"), args.text("signature"), args.text("operands"),
          read_knowledge(args, "before", setup), read_knowledge(args, "after", setup)};
}

Data read_data(const Fields& args, const Trace& trace) {
  const std::uint64_t id = args.count("id");
  if (id != trace.data.size() + 1) Fields::refuse("id", "one more than that of the data before");
  if (args.has("whole")) return read_part(args, trace);

  constexpr std::size_t kFiguresEach = 6;
  Data whole;
  const std::vector<std::uint64_t> figures = args.counts("arrays");
  if (figures.size() % kFiguresEach != 0) Fields::refuse("arrays", "six numbers for each array");
  for (std::size_t i = 0; i < figures.size(); i += kFiguresEach) {
    whole.arrays.push_back(
        {{nullptr, figures[i], figures[i + 1], figures[i + 2], figures[i + 3], figures[i + 4]},
         figures[i + 5],
         3});
  }
  try {
    whole.bytes = runtime::DataLayout({whole.arrays}).bytes();
  } catch (const Error& error) {
    throw std::invalid_argument(error.what());
  }
  whole.home = static_cast<unsigned>(args.integer("home", 0, trace.tracks().gpus, 0));
  whole.borrowed = args.flag("borrowed");
  whole.pinned = args.flag("pinned");
  whole.pool = args.integer("pool", 0, static_cast<std::int64_t>(id), 0);
  return whole;
}

}  // namespace yoke::trace
