#include "benchmarks/driver/runner.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <stdexcept>
#include <string_view>
#include <system_error>

namespace bench {
namespace {

namespace fs = std::filesystem;

/// Empties the user's settings, which then count as unset, but for the one that stands in for a
/// GPU.
Variables default_settings() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('='));
    if (name.starts_with("YOKE_") && name != "YOKE_SIM_GPUS") variables.emplace(name, "");
  }
  return variables;
}

bool simulates_gpus() {
  const char* const count = std::getenv("YOKE_SIM_GPUS");  // NOLINT(concurrency-mt-unsafe)
  return count != nullptr && std::strtoul(count, nullptr, 10) > 0;
}

}  // namespace

Runner::TemporaryDirectory::TemporaryDirectory() {
  std::string name = fs::absolute(fs::temp_directory_path()) / "yoke-compare-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot create " + name);
  }
  path = name;
}

Runner::TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

Runner::Runner(unsigned seconds_a_process, fs::path kept_traces)
    : seconds_a_process_(seconds_a_process),
      kept_traces_(std::move(kept_traces)),
      programs_(fs::read_symlink("/proc/self/exe").parent_path()) {
  if (!kept_traces_.empty()) fs::create_directories(kept_traces_);
  const Outcome found = outcome_of_program(start(run_of("yoke_cpu machine"), new_directory(), {}));
  if (!found.failure.empty()) throw std::runtime_error("yoke_cpu " + found.failure);
  machine_ = {static_cast<unsigned>(found.figures.at("cpus").front()),
              static_cast<unsigned>(found.figures.at("gpus").front()), simulates_gpus()};
}

const Outcome& Runner::measure(const Run& run, unsigned round) {
  const auto [place, is_new] = measured_.try_emplace({run, round});
  if (is_new) place->second = execute(run);
  return place->second;
}

const Outcome& Runner::replay(const Run& run, const std::string& name, unsigned gpus) {
  const fs::path trace = temporary_.path / (name + ".json");
  if (!recorded_.contains(name)) recorded_[name] = record(run, trace);
  const Outcome& recording = recorded_[name];
  if (!recording.skipped.empty() || !recording.failure.empty()) return recording;

  const auto [place, is_new] = replayed_.try_emplace({name, gpus});
  if (is_new) {
    const Run simulation{"yoke", {"simulate", trace, "--json", "--gpus", std::to_string(gpus)}};
    place->second = outcome_of_replay(start(simulation, new_directory(), {}));
  }
  return place->second;
}

std::string Runner::reason_to_skip(const Run& run) const {
  if (run.needs != Needs::nothing && machine_.gpus == 0) return "no GPU";
  if (run.needs == Needs::real_gpu && machine_.gpus_are_simulated) return "no real GPU";
  if (run.cores > machine_.cores) return fmt::format("needs {} cores", run.cores);
  if (!fs::exists(programs_ / run.program)) return "not installed";
  return {};
}

fs::path Runner::new_directory() {
  fs::path directory = temporary_.path / std::to_string(directories_++);
  fs::create_directory(directory);
  return directory;
}

ChildResult Runner::start(const Run& run, const fs::path& directory, const fs::path& trace) const {
  Variables variables = default_settings();
  variables["YOKE_SAMPLING_DIR"] = directory / "sampling";
  variables["YOKE_TRACE"] = trace;
  variables["STARPU_HOME"] = directory;
  variables["OPENBLAS_NUM_THREADS"] = "1";
  for (const auto& [name, value] : run.variables) variables[name] = value;
  std::vector<std::string> command = run.arguments;
  command.insert(command.begin(), programs_ / run.program);
  if (run.ranks > 0) {
    command.insert(command.begin(), {"mpirun", "--bind-to", "none", "--oversubscribe", "-n",
                                     std::to_string(run.ranks)});
    variables["OMPI_ALLOW_RUN_AS_ROOT"] = variables["OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"] = "1";
  }
  return run_child(command, variables, directory, seconds_a_process_);
}

Outcome Runner::execute(const Run& run, const fs::path& trace) {
  if (const std::string reason = reason_to_skip(run); !reason.empty()) return {.skipped = reason};
  if (run.taught && !taught_.contains(run)) {
    const fs::path directory = new_directory();
    Outcome lesson = outcome_of_program(start(run, directory, {}));
    if (!lesson.failure.empty()) return lesson;
    taught_[run] = directory;
  }
  return outcome_of_program(start(run, run.taught ? taught_[run] : new_directory(), trace));
}

Outcome Runner::record(const Run& run, const fs::path& trace) {
  Outcome outcome = execute(run, trace);
  // A program that teaches its own models does so in its first runtime, and measures in a second.
  const fs::path second = trace.parent_path() / (trace.stem().string() + "-2.json");
  if (fs::exists(second)) fs::rename(second, trace);
  if (!kept_traces_.empty() && fs::exists(trace)) {
    fs::copy_file(trace, kept_traces_ / trace.filename(), fs::copy_options::overwrite_existing);
  }
  return outcome;
}

}  // namespace bench
