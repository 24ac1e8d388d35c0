#include <sched.h>
#include <sys/resource.h>

#include "tests/cli/cli.hpp"

namespace test {
namespace {

std::vector<Variables> openmp_bindings() {
  return {{{"OMP_PROC_BIND", "true"}}, {{"OMP_PLACES", "cores"}}, {{"OMP_PLACES", "threads"}}};
}

std::string last_allowed_cpu() {
  cpu_set_t mask{};
  ::sched_getaffinity(0, sizeof mask, &mask);
  int last = CPU_SETSIZE - 1;
  while (last > 0 && !CPU_ISSET(last, &mask)) --last;
  return std::to_string(last);
}

TEST(Threads, HaveTheUsualStackWhenItsLimitIsLifted) {
  rlimit limit{};
  ::getrlimit(RLIMIT_STACK, &limit);
  if (limit.rlim_max != RLIM_INFINITY) GTEST_SKIP() << "the stack has a hard limit";
  output_of({"sh", "-c", R"(ulimit -s unlimited && exec "$0" stack)", PROGRAM_PATH});
}

TEST(Threads, LeaveSignalsToTheProgram) {
  EXPECT_THAT(output_of({PROGRAM_PATH, "sigwait"}), Mentions("got SIGTERM"));
}

TEST(Threads, LetTheChildOfABodyBeTerminated) {
  EXPECT_THAT(output_of({PROGRAM_PATH, "child"}), Mentions("the child ended"));
}

TEST(Threads, UseEveryCoreThoughOpenMpBindsTheMainThread) {
  const std::string unbound = output_of({PROGRAM_PATH, "cores"});
  for (const Variables& binding : openmp_bindings()) {
    EXPECT_EQ(output_of({PROGRAM_PATH, "cores"}, binding), unbound);
  }
}

TEST(Threads, KeepToTheMaskOfTheLauncherOrTheProgram) {
  const std::string cpu = last_allowed_cpu();
  const std::string expected = "1 workers on " + cpu + "\n";
  EXPECT_EQ(output_of({PROGRAM_PATH, "cores", cpu}), expected);
  EXPECT_EQ(output_of({PROGRAM_PATH, "cores", cpu}, {{"OMP_PROC_BIND", "true"}}), expected);
  for (const Variables& binding : openmp_bindings()) {
    EXPECT_EQ(output_of({"taskset", "-c", cpu, PROGRAM_PATH, "cores"}, binding), expected);
  }
}

}  // namespace
}  // namespace test
