// Small records and files that the store's tests share.
#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "perfmodels/store/format.hpp"
#include "perfmodels/store/store.hpp"
#include "tests/support/environment.hpp"

namespace yoke::perf {

namespace fs = std::filesystem;
using test::read_text;
using test::sampling_dir;
using test::write_text;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using testing::ThrowsMessage;

inline EntryKey key_of(std::uint64_t extent = 8) {
  return {"Vector<float>", {{{extent}}}, {"cpu", "any"}, 0};
}
inline Entry timed(std::uint64_t samples = 1) { return {{samples, {2.5}, false}}; }
inline CodeletRecord one_sample(const std::string& name = "scale") {
  return {name, {{key_of(), timed()}}};
}
inline LinkKey link_key() { return {{"cuda", "GPU"}, true, true, "CPU"}; }
inline BusRecord one_link() { return {{link_key(), {{1, {4.5}, false}, {1, {40}, false}}}}; }

inline fs::path scale_path(const fs::path& root = sampling_dir()) {
  return SamplingDirectory(root).codelet_path("scale");
}
inline void save_one_sample(const fs::path& root = sampling_dir()) {
  Store(root).add({{one_sample()}, {}});
}
/// Throws if the file is damaged.
inline std::uint64_t samples_saved(const fs::path& root = sampling_dir()) {
  return SamplingDirectory(root).read_codelet("scale").entries[key_of()].samples();
}

inline std::vector<fs::path> listing_of(const fs::path& folder) {
  std::vector<fs::path> all(fs::directory_iterator(folder), {});
  std::ranges::sort(all);
  return all;
}

template <class Action>
std::string warnings_of(const Action& action) {
  testing::internal::CaptureStderr();
  EXPECT_NO_THROW(action());
  return testing::internal::GetCapturedStderr();
}

template <class Record>
Record decoded(std::string_view text) {
  Record record;
  decode(text, record);
  return record;
}

/// Throws if there is no such part.
inline std::string replaced(std::string text, std::string_view part, std::string_view by) {
  return text.replace(text.find(part), part.size(), by);
}

inline SamplingDirectory version_1() {
  return SamplingDirectory(fs::path(DATA_PATH) / "sampling-v1");
}
/// The fixture's codelet that has every optional field. Its name is in Latin-1.
inline constexpr const char* kFullName = "caf\xe9";
inline std::string full_text() { return read_text(version_1().codelet_path(kFullName)); }

/// A StarPU model of a core and two CUDA devices. In version 45 its rows are lines 12, 13, 23, 33.
inline std::string starpu_model(int version = 45) {
  const auto combination = [&](int type, int id, int rows) {
    return fmt::format("1\n{}\n{}\n1\n1\n{}\n0 0 0 0 nan -nan 0 0 0\nnan inf nan\n{}", type, id,
                       rows, version == 45 ? "0\n" : "");
  };
  return fmt::format(
      "{}\n3\n{}"
      "e40d1b6c\t4000\t2.0e+03\t1.25e+01\t0.5\t2.5e+02\t3.13e+03\t20\n"
      "24c84a50 11059200 0 30000 100 120000 3.6e+09 4\n{}"
      "e40d1b6c 4000 2000 4 0.25 40 160.6 10\n{}"
      "e40d1b6c 4000 2000 5 0.75 1500 7669 300\n",
      version, combination(0, 0, 2), combination(1, 0, 1), combination(1, 1, 1));
}
inline constexpr const char* kStarpuConfig = "# Counts\n8 # CPUs\n2 # CUDA devices\n1 # OpenCL\n";
inline constexpr const char* kStarpuBandwidths =
    "# to 0\tto 1\tto 2\tto 3\n0 1.0e+04 5000,0 nan\n8000 0 1 nan\n4000 1 0 nan\nnan nan nan nan\n";

}  // namespace yoke::perf
