// The doctor's judgement of made-up machines, and its trials of bodies that misbehave.
#include "tools/doctor/findings.hpp"

#include <gmock/gmock.h>

#include <stdexcept>

namespace yoke::tool::doctor {
namespace {

using drivers::cuda::DriverState;
using Phrases = std::vector<const char*>;

void expect_finding(const Finding& finding, Severity severity, const Phrases& phrases,
                    const char* remedy) {
  EXPECT_EQ(finding.severity, severity) << finding.text;
  for (const char* phrase : phrases) EXPECT_THAT(finding.text, testing::HasSubstr(phrase));
  EXPECT_THAT(finding.remedy, testing::HasSubstr(remedy));
}

/// Starts as a healthy machine with one GPU.
class DoctorFindings : public testing::Test {
 protected:
  [[nodiscard]] std::vector<Finding> concerns() const {
    std::vector<Finding> findings = judge(facts);
    std::erase_if(findings, [](const Finding& one) { return one.severity == Severity::ok; });
    return findings;
  }
  void expect_only(Severity severity, const Phrases& phrases, const char* remedy) const {
    SCOPED_TRACE(phrases.front());
    const std::vector<Finding> found = concerns();
    ASSERT_EQ(found.size(), 1);
    expect_finding(found[0], severity, phrases, remedy);
  }
  void lose_gpus(DriverState state) {
    facts.driver.state = state;
    facts.driver.gpus = 0;
    facts.cards.clear();
  }

  Facts facts{.driver = {DriverState::usable, 13000, 13000, 1, "", "/lib/libcuda.so.1", "580.65"},
              .libraries = {{"NVML", "/lib/libnvidia-ml.so.1", "", "energy", "install it"}},
              .architectures = {80, 90},
              .cards = {{"H100", 90}},
              .cores = {"Some CPU", 16, 16},
              .machine_cores = 16,
              .sampling = {.path = "/models", .exists = true}};
};

TEST_F(DoctorFindings, AHealthyMachineHasNone) {
  EXPECT_TRUE(concerns().empty());
  facts.driver.version = 14010;
  facts.cards[0].architecture = 86;
  facts.pinning.limit = Pinning::kTrialBytes;
  facts.cores.allowed = facts.machine_cores = 1;
  EXPECT_TRUE(concerns().empty());
}

TEST_F(DoctorFindings, HavingNoGpuIsNoProblem) {
  facts.libraries[0].path.clear();
  facts.pinning.limit = 65536;
  lose_gpus(DriverState::absent);
  expect_only(Severity::note, {"no NVIDIA driver"}, "install a driver for CUDA 13");
  EXPECT_FALSE(no_gpus(facts.driver).driver_is_unusable);
  lose_gpus(DriverState::no_device);
  expect_only(Severity::note, {"finds no GPU"}, "nvidia-smi");
  EXPECT_FALSE(no_gpus(facts.driver).driver_is_unusable);
  lose_gpus(DriverState::not_built);
  expect_only(Severity::note, {"without CUDA"}, "-DYOKE_CUDA=ON");
  EXPECT_FALSE(no_gpus(facts.driver).driver_is_unusable);
}

TEST_F(DoctorFindings, AnUnusableDriverIsAProblemThatARunWarnsOfToo) {
  const auto expect_unusable = [&](DriverState state, const Phrases& phrases, const char* remedy) {
    lose_gpus(state);
    expect_only(Severity::problem, phrases, remedy);
    const drivers::Inventory inventory = no_gpus(facts.driver);
    EXPECT_TRUE(inventory.driver_is_unusable);
    EXPECT_EQ(inventory.why_none, concerns().at(0).text + "; " + concerns().at(0).remedy);
  };
  facts.driver.version = 12040;
  facts.driver.module_release = "570.86";
  facts.driver.error = "not ready";
  expect_unusable(DriverState::too_old, {"too old", "CUDA 12.4", "CUDA 13.0"},
                  "CUDA 13 or later, or rebuild Yoke with CUDA 12.4");
  expect_unusable(DriverState::mismatched, {"580.65", "570.86", "12.4", "13.0"}, "reboot");
  expect_unusable(DriverState::failed, {"not ready", "12.4", "13.0"}, "dmesg");
  expect_unusable(DriverState::stub, {"stub", "/lib/libcuda.so.1", "13.0"}, "LD_LIBRARY_PATH");
  facts.settings.gpus = 0;
  expect_only(Severity::note, {"stub"}, "LD_LIBRARY_PATH");
}

TEST_F(DoctorFindings, AnOlderMinorVersionMayRefusePtx) {
  facts.driver.runtime_version = 12080;
  facts.driver.version = 12020;
  expect_only(Severity::note, {"PTX", "CUDA 12.2", "CUDA 12.8"}, "CMAKE_CUDA_ARCHITECTURES");
}

TEST_F(DoctorFindings, HidingEveryGpuIsAProblemUnlessItLooksMeant) {
  lose_gpus(DriverState::no_device);
  facts.driver.visible_devices = "7";
  expect_only(Severity::problem, {"CUDA_VISIBLE_DEVICES is \"7\""}, "unset it");
  for (const char* meant : {"", "-1"}) {
    facts.driver.visible_devices = meant;
    expect_only(Severity::note, {"CUDA_VISIBLE_DEVICES"}, "unset it");
  }
}

TEST_F(DoctorFindings, ACardThatWasNotBuiltFor) {
  facts.cards.push_back({"B200", 100});
  expect_only(Severity::note, {"B200, sm_100", "PTX"}, "-DYOKE_LIBRARY_ARCHITECTURES=100");
  facts.cards[1] = {"V100", 70, "no kernel image"};
  expect_only(Severity::problem, {"V100, sm_70", "no kernel image"},
              "-DYOKE_LIBRARY_ARCHITECTURES=70");
  EXPECT_EQ(concerns().at(0).topic, "cuda1");
}

TEST_F(DoctorFindings, AMissingLibrary) {
  facts.libraries[0].path.clear();
  expect_only(Severity::note, {"not found", "energy"}, "install it");
}

TEST_F(DoctorFindings, ALibraryThatDoesNotServe) {
  facts.libraries[0].unusable = "too new: install an older one";
  expect_only(Severity::note, {"cannot serve", "energy"}, "an older one");
}

TEST_F(DoctorFindings, TooFewCores) {
  facts.cores.allowed = 1;
  expect_only(Severity::note, {"only 1 of 16 cores"}, "--bind-to none");
  facts.cores = {"Some CPU", 8, 2.5};
  expect_only(Severity::note, {"2.5 cores", "mask's 8"}, "cpu.max");
  facts.cores.quota.reset();
  facts.settings.cpus = 9;
  expect_only(Severity::note, {"9 CPU workers share 8 cores"}, "lower it to 8");
}

TEST_F(DoctorFindings, ALowPinningLimitIsAProblemOnceItBites) {
  facts.pinning.limit = 65536;
  expect_only(Severity::note, {"RLIMIT_MEMLOCK is 64.0 KiB"}, "ulimit -l");
  facts.pinning.error = "out of memory";
  expect_only(Severity::problem, {"cannot be pinned", "out of memory"}, "ulimit -l");
  facts.pinning.limit.reset();
  expect_only(Severity::problem, {"cannot be pinned", "unlimited"}, "free host memory");
}

TEST_F(DoctorFindings, TheSamplingDirectory) {
  const auto with = [&](const SamplingFacts& sampling) { facts.sampling = sampling; };
  with({});
  expect_only(Severity::problem, {"no home"}, "YOKE_SAMPLING_DIR");
  with({.path = "/m"});
  expect_only(Severity::note, {"/m does not exist"}, "first run");
  with({.path = "/m/n", .not_a_directory = "/m"});
  expect_only(Severity::problem, {"/m is not a directory"}, "YOKE_SAMPLING_DIR");
  with({.path = "/m", .unwritable = {{"/", "Permission denied"}}});
  expect_only(Severity::problem, {"cannot write in /: Permission denied"}, "writable");
  with({.path = "/m", .exists = true, .damaged = {{"/m/a", "cut short"}, {"/m/b", "empty"}}});
  expect_only(Severity::problem, {"2 damaged files", "/m/a: cut short", "models check"}, "delete");
  with({.path = "/m", .exists = true, .foreign = {{"/m/a", "version 2"}}});
  expect_only(Severity::problem, {"/m/a: version 2"}, "upgrade Yoke");
  with({.path = "/m", .exists = true, .set_aside = 3});
  expect_only(Severity::note, {"3 files set aside"}, "delete");
}

TEST_F(DoctorFindings, BadAndUnknownSettings) {
  facts.refusals = {"YOKE_CPUS is bad"};
  expect_only(Severity::problem, {"YOKE_CPUS is bad"}, "correct it");
  facts.refusals.clear();
  facts.unknown = {{"YOKE_NCPU", "did you mean YOKE_CPUS?"}};
  expect_only(Severity::problem, {"YOKE_NCPU"}, "YOKE_CPUS");
  facts.unknown.clear();
  facts.settings.gpus = 2;
  expect_only(Severity::problem, {"YOKE_GPUS is 2, but 1 GPU"}, "lower it");
  facts.settings.gpus = facts.settings.cpus = 0;
  facts.cards.clear();
  expect_only(Severity::problem, {"no worker"}, "unset YOKE_CPUS");
}

TEST(DoctorTrials, EachOutcomeHasItsFinding) {
  EXPECT_EQ(judge(Trial{"cuda1", "cuda1"}).severity, Severity::ok);
  expect_finding(judge(Trial{"cuda1", "", "busy"}), Severity::problem, {"failed on cuda1: busy"},
                 "nvidia-smi");
  expect_finding(judge(Trial{"cuda1", "cuda0"}), Severity::problem, {"ran on cuda0"}, "bug");
  expect_finding(judge(Trial{"cuda1", "cuda1", "", 3}), Severity::problem,
                 {"wrong result on cuda1, in 3 of"}, "ECC");
}

TEST(DoctorTrials, CatchABadDeviceAndGoOnToTheNext) {
  const auto misbehave = [](Vector<std::uint32_t> sums, Vector<const std::uint32_t> terms) {
    if (this_worker()->name == "sim0") throw std::runtime_error("melted");
    add_terms(sums, terms);
    if (this_worker()->name == "sim1") ++sums[sums.size() - 1];
  };
  for (const sched::NamedPolicy& policy : sched::kPolicies) {
    Facts facts;
    facts.settings.sim_gpus = 3;
    facts.settings.policy = policy;
    const auto trials = run_trials(facts, misbehave);
    ASSERT_EQ(trials.size(), 4);
    EXPECT_EQ(judge(trials[0]).text, "gave the right result on cpu");
    expect_finding(judge(trials[1]), Severity::problem, {"failed on sim0", "melted"}, "memory");
    expect_finding(judge(trials[2]), Severity::problem, {"wrong result on sim1, in 1 of"},
                   "memory");
    EXPECT_EQ(judge(trials[3]).text, "gave the right result on sim2");
  }
}

}  // namespace
}  // namespace yoke::tool::doctor
