// The trace of a program that never reaches its end.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "tests/cli/cli.hpp"
#include "tests/trace/recorded.hpp"

namespace test {
namespace {

using Numbers = yoke::Vector<int>;
using yoke::trace::read_trace;

class KilledProgram : public testing::Test {
 protected:
  static constexpr std::size_t kSteps = 3000;

  /// Runs the program in a child, which never destroys its runtime.
  pid_t start(const std::function<void(yoke::Runtime&)>& program) {
    const pid_t child = ::fork();
    if (child != 0) return child;
    ::alarm(60);
    yoke::Runtime rt({.cpus = 2, .sim_gpus = 1, .trace = path()});
    program(rt);
    std::_Exit(1);
  }
  static void expect_killed_by(int signal, pid_t child) {
    int status = 0;
    ::waitpid(child, &status, 0);
    EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == signal) << status;
  }
  static yoke::Data<Numbers> submit_steps(yoke::Runtime& rt) {
    const auto step =
        yoke::Codelet<Numbers>("step").cpu([](Numbers) {}).cuda([](yoke::Gpu&, Numbers) {});
    auto data = rt.create<Numbers>(8);
    rt.submit({.on = yoke::On::cpu}, step, yoke::overwrite(data));
    for (std::size_t i = 1; i < kSteps; ++i) {
      rt.submit({.on = i % 500 == 1 ? yoke::On::gpu : yoke::On::cpu}, step, data);
    }
    return data;
  }
  void run_steps_and_die() {
    expect_killed_by(SIGKILL, start([](yoke::Runtime& rt) {
                       const auto data = submit_steps(rt);
                       rt.wait();
                       static_cast<void>(std::raise(SIGKILL));
                     }));
  }
  static std::size_t user_tasks(const yoke::trace::Trace& trace) {
    return std::ranges::count(trace.tasks, yoke::trace::Role::codelet, &yoke::trace::Task::role);
  }
  [[nodiscard]] std::string path() const { return directory_.path() / "run.json"; }

 private:
  TemporaryDirectory directory_;
};

TEST_F(KilledProgram, LeavesATraceThatTheToolOpens) {
  run_steps_and_die();
  const yoke::trace::Trace trace = read_trace(path());
  EXPECT_EQ(user_tasks(trace), kSteps);
  EXPECT_EQ(trace.copies.size(), 2 * kSteps / 500);
  EXPECT_THAT(output_of({YOKE_PATH, "report", path()}), Mentions("3,000 tasks", "Cut off", "step"));
  EXPECT_THAT(output_of({YOKE_PATH, "simulate", path()}), Mentions("is cut off", "history"));
}

TEST_F(KilledProgram, ThatHangsLeavesTheTasksThatEnded) {
  write_text(path(), "");
  const pid_t child = start([](yoke::Runtime& rt) {
    // The parent of all the steps never ends, and nor does the task that follows them.
    rt.submit([&] {
      const auto data = submit_steps(rt);
      rt.submit([](Numbers) { ::pause(); }, data);
      ::pause();
    });
    ::pause();
  });
  for (int tries = 0; tries < 1000; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    if (std::filesystem::file_size(path()) > 0 && user_tasks(read_trace(path())) >= kSteps) break;
  }
  ::kill(child, SIGTERM);
  expect_killed_by(SIGTERM, child);
  EXPECT_EQ(user_tasks(read_trace(path())), kSteps);
}

TEST_F(KilledProgram, LeavesNotesThatOpenUpToACutOrDamage) {
  run_steps_and_die();
  const std::string whole = read_text(path());
  const std::size_t first_note = whole.find('\0');
  std::size_t before = 0;
  for (std::size_t size = first_note; size < whole.size(); size += 1 + (size - first_note) / 2) {
    write_text(path(), whole.substr(0, size));
    const std::size_t tasks = user_tasks(read_trace(path()));
    EXPECT_GE(tasks, std::exchange(before, tasks));
    if (size < first_note + 20) continue;
    std::string damaged = whole;
    damaged[size] = static_cast<char>(~damaged[size]);
    write_text(path(), damaged);
    EXPECT_EQ(user_tasks(read_trace(path())), tasks);
  }
  write_text(path(), whole.substr(0, whole.size() - 1));
  EXPECT_EQ(user_tasks(read_trace(path())), kSteps);
}

}  // namespace
}  // namespace test
