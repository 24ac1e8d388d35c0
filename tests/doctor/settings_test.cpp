// Settings as people type them, and variables that are not settings.
#include "runtime/platform/settings.hpp"

#include <gmock/gmock.h>

#include "runtime/platform/unknown_variables.hpp"
#include "tests/support/environment.hpp"
#include "yoke/runtime.hpp"

namespace yoke::runtime::typed_settings_test {
namespace {

using test::ScopedVariable;
using testing::AllOf;
using testing::HasSubstr;

Settings given(const char* name, const char* value) {
  const ScopedVariable variable(name, value);
  return resolve_settings({});
}

TEST(TypedSettings, AreReadInAnyCaseAndWithBlanks) {
  constexpr double kGiB = 1U << 30U;
  EXPECT_EQ(given("YOKE_POLICY", "EAGER").policy.name, "eager");
  EXPECT_EQ(given("YOKE_CPUS", " 4 ").cpus, 4);
  EXPECT_EQ(given("YOKE_GPU_MEMORY", "4gb").gpu_memory.bytes, 4 * kGiB);
  EXPECT_EQ(given("YOKE_GPU_MEMORY", "1.5GiB").gpu_memory.bytes, 1.5 * kGiB);
  EXPECT_EQ(given("YOKE_GPU_MEMORY", " 2 G\n").gpu_memory.bytes, 2 * kGiB);
  EXPECT_TRUE(given("YOKE_STATS", "on").stats);
  EXPECT_TRUE(given("YOKE_CALIBRATE", " Yes").calibrate);
  EXPECT_EQ(given("YOKE_CHECK", "Compare").check, Check::compare);
  const ScopedVariable off("YOKE_STATS", "OFF");
  EXPECT_FALSE(resolve_settings({.stats = true}).stats);
}

TEST(TypedSettings, APathMayStartAtHomeAndIsNoSwitch) {
  const ScopedVariable home("HOME", "/home/of");
  EXPECT_EQ(given("YOKE_SAMPLING_DIR", "~/models").sampling_dir, "/home/of/models");
  EXPECT_EQ(given("YOKE_TRACE", "~/run.json").trace, "/home/of/run.json");
  EXPECT_EQ(given("YOKE_TRACE", "~run.json").trace, "~run.json");
  EXPECT_EQ(given("YOKE_TRACE", "Off").trace, "");
  EXPECT_THAT([] { given("YOKE_TRACE", "1"); },
              testing::ThrowsMessage<Error>(HasSubstr("the name of a file")));
}

TEST(TypedSettings, AnEmptyVariableLeavesItsField) {
  const ScopedVariable unset("YOKE_SAMPLING_DIR", nullptr);
  for (const std::string& name : setting_variables()) {
    SCOPED_TRACE(name);
    const ScopedVariable blank(name, name.size() % 2 == 0 ? "" : " ");
    const Settings s =
        resolve_settings({3, 2, "ws", "/models", true, 5, {}, "7", "t", true, 0.5, "1"});
    EXPECT_EQ(std::tuple(s.cpus, s.gpus, s.policy.name, s.sampling_dir, s.sim_gpus, s.trace),
              std::tuple(3U, 2U, "ws", "/models", 5U, "t"));
    EXPECT_EQ(s.gpu_memory.bytes, 7);
    EXPECT_EQ(s.energy_weight, 0.5);
    EXPECT_TRUE(s.calibrate && s.stats && s.check == Check::operands);
  }
}

TEST(TypedSettings, StarPUsPoliciesAreAliases) {
  for (const auto& [alias, name] :
       {std::pair("lws", "ws"), std::pair("PRIO", "eager"), std::pair(" dmdas", "dmda")}) {
    EXPECT_EQ(given("YOKE_POLICY", alias).policy.name, name);
    EXPECT_EQ(resolve_settings({.policy = alias}).policy.name, name);
  }
  EXPECT_THROW(parse_policy("--policy", ""), Error);
}

TEST(TypedSettings, EveryBadValueIsNamedWithWhatItAccepts) {
  for (const auto& [name, accepted] :
       {std::pair("YOKE_CPUS", "0 to 4096"), std::pair("YOKE_GPUS", "0 to 64"),
        std::pair("YOKE_SIM_GPUS", "0 to 64"), std::pair("YOKE_GPU_MEMORY", "4GiB"),
        std::pair("YOKE_POLICY", "prio, lws, dmdas"), std::pair("YOKE_CALIBRATE", "on, off"),
        std::pair("YOKE_STATS", "1 or 0"), std::pair("YOKE_ENERGY_WEIGHT", "joule"),
        std::pair("YOKE_CHECK", "compare")}) {
    const ScopedVariable bad(name, "x\x1b");
    EXPECT_THAT([] { resolve_settings({}); },
                testing::ThrowsMessage<Error>(
                    AllOf(HasSubstr(name + std::string(R"( is "x\x1b")")), HasSubstr(accepted))));
  }
}

TEST(UnknownVariables, LeadToTheNameThatWasMeant) {
  for (const auto& [typed, meant] :
       {std::pair("yoke_cpus", "CPUS"), std::pair("YOKE_Cpus", "CPUS"),
        std::pair("YOKE_CPU", "CPUS"), std::pair("YOKE_GPU", "GPUS"),
        std::pair("YOKE_NCPU", "CPUS"), std::pair("YOKE_NCPUS", "CPUS"),
        std::pair("YOKE_NCUDA", "GPUS"), std::pair("YOKE_NGPU", "GPUS"),
        std::pair("YOKE_SCHED", "POLICY"), std::pair("YOKE_POLCIY", "POLICY"),
        std::pair("YOKE_GPU_MEM", "GPU_MEMORY"),
        std::pair("YOKE_PERF_MODEL_DIR", "SAMPLING_DIR")}) {
    const ScopedVariable variable(typed, "1");
    const std::vector<UnknownVariable> unknown = unknown_variables();
    ASSERT_EQ(unknown.size(), 1) << typed;
    EXPECT_EQ(unknown[0].warning(),
              std::string(typed) + " is not a setting; did you mean YOKE_" + meant + "?");
  }
}

TEST(UnknownVariables, WithNoNearNameGetTheWholeList) {
  const ScopedVariable far("YOKE_\x1b[2JZEBRA", "1");
  const ScopedVariable blank("YOKE_BLANK", "");
  const ScopedVariable other("YOKEL", "1");
  const std::vector<UnknownVariable> unknown = unknown_variables();
  ASSERT_EQ(unknown.size(), 1);
  EXPECT_EQ(unknown[0].name, R"(YOKE_\x1b[2JZEBRA)");
  for (const std::string& name : setting_variables())
    EXPECT_THAT(unknown[0].advice, HasSubstr(name));
}

TEST(UnknownVariables, CostOneWarningInAProcess) {
  const ScopedVariable typo("YOKE_TRAEC", "run.json");
  testing::internal::CaptureStderr();
  for (int i = 0; i < 2; ++i) Runtime({.gpus = 0});
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "yoke: warning: YOKE_TRAEC is not a setting; did you mean YOKE_TRACE?\n");
}

}  // namespace
}  // namespace yoke::runtime::typed_settings_test
