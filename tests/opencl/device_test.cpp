// The device contract, where NVIDIA's OpenCL differs from the others. Any device stands in for it.
#include <atomic>
#include <numeric>
#include <random>
#include <thread>

#include "drivers/gpu_driver.hpp"
#include "drivers/opencl/opencl_device.hpp"
#include "support/pci_vendors.hpp"
#include "tests/opencl/fixture.hpp"

namespace test {
namespace {

using yoke::drivers::Completion;
using yoke::drivers::Stream;
using yoke::drivers::Transfer;
using yoke::drivers::Watch;

class OpenClContract : public OnOpenCl {
 protected:
  static constexpr std::size_t kWords = 1024;

  void TearDown() override {
    if (device_) device_->deallocate(memory_);
    device_.reset();
    OnOpenCl::TearDown();
  }

  /// Its memory then holds zeros.
  void open_as_made_by(std::uint32_t vendor) {
    opencl::FoundDevice found = std::ranges::min(
        opencl::find_devices().usable, {}, [](const auto& one) { return one.info.is_the_host; });
    found.info.vendor = vendor;
    device_ = opencl::open_device(found);
    memory_ = static_cast<Word*>(device_->allocate(kWords * sizeof(Word)));
    std::vector<Word> zeros(kWords);
    copy(yoke::drivers::kUploadStream, run_of(zeros.data(), memory_));
  }

  static std::byte* bytes_at(Word* word) { return reinterpret_cast<std::byte*>(word); }
  static Transfer run_of(Word* from, Word* to) {
    return {{bytes_at(from)}, {bytes_at(to)}, kWords * sizeof(Word)};
  }

  Completion next_end(Stream stream) {
    while (true) {
      if (const auto completion = device_->poll(stream)) return *completion;
      std::this_thread::yield();
    }
  }
  void copy(Stream stream, const Transfer& transfer) {
    EXPECT_EQ(device_->copy(stream, yoke::drivers::Link::pageable, {&transfer, 1}, Watch::exactly),
              "");
    EXPECT_FALSE(next_end(stream).failed);
  }

  /// Makes each word three times itself and `term`, so that the order of two launches shows.
  void launch_step(Stream stream, Word term, Watch watch, bool takes_queue = false) {
    static const yoke::OpenClKernel kernel("step3", R"(
      kernel void step3(global uint* v, ulong offset, uint term) {
        v[offset + get_global_id(0)] = 3 * v[offset + get_global_id(0)] + term;
      })");
    const auto body = [=, memory = memory_](yoke::Gpu* gpu) {
      yoke::OpenCl& cl = yoke::detail::as_opencl(*gpu);
      if (takes_queue) static_cast<void>(cl.queue());
      yoke::launch(cl, kernel, kWords, memory, term);
    };
    device_->launch(stream, body, watch);
  }

  /// How many of a chain of loosely watched kernels get an event.
  unsigned events_of_a_chain(unsigned length) {
    static std::atomic<unsigned> events;
    events = 0;
    opencl::api().enqueue_kernel = [](auto... arguments) {
      if (std::get<cl_event*>(std::tuple(arguments...)) != nullptr) ++events;
      return real().enqueue_kernel(arguments...);
    };
    for (unsigned i = 0; i < length; ++i) launch_step(0, 1, Watch::loosely);
    for (unsigned i = 0; i < length; ++i) EXPECT_FALSE(next_end(0).failed);
    return events;
  }

  std::unique_ptr<yoke::drivers::Device> device_;
  Word* memory_ = nullptr;
};

TEST_F(OpenClContract, EachKernelHasAnEventWhereOneMayFailAlone) {
  open_as_made_by(0);
  EXPECT_EQ(events_of_a_chain(200), 200);
}

TEST_F(OpenClContract, ShortKernelsShareAMarkOnNvidiaUntilABodyTakesItsQueue) {
  open_as_made_by(yoke::kNvidia);
  EXPECT_EQ(events_of_a_chain(200), 0);
  launch_step(1, 1, Watch::loosely, true);
  EXPECT_FALSE(next_end(1).failed);
  EXPECT_EQ(events_of_a_chain(200), 200);
}

TEST_F(OpenClContract, KernelsThatShareMarksKeepTheirOrderAcrossStreams) {
  open_as_made_by(yoke::kNvidia);
  std::mt19937 random(GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed()
                                              : 0);
  std::array<yoke::drivers::Ticket, 3> issued{};
  std::array<yoke::drivers::Ticket, 3> polled{};
  Stream last = 0;
  Word expected = 0;
  constexpr Word kSteps = 2000;
  for (Word step = 0; step < kSteps; ++step) {
    const Stream stream = random() % 16 == 0 ? static_cast<Stream>(random() % issued.size()) : last;
    if (stream != last) device_->await(stream, last, issued.at(last));
    const Watch closely = random() % 2 == 0 ? Watch::timed : Watch::exactly;
    launch_step(stream, step, random() % 32 == 0 ? closely : Watch::loosely,
                step == kSteps * 3 / 4);
    expected = 3 * expected + step;
    ++issued.at(last = stream);
    const auto other = static_cast<Stream>(random() % 64);
    while (other < issued.size() && device_->poll(other)) ++polled.at(other);
  }
  device_->await(yoke::drivers::kDownloadStream, last, issued.at(last));
  std::vector<Word> words(kWords);
  const Transfer all = run_of(memory_, words.data());
  device_->copy(yoke::drivers::kDownloadStream, yoke::drivers::Link::pageable, {&all, 1},
                Watch::exactly);
  while (polled != issued) {
    for (Stream stream = 0; stream < issued.size(); ++stream) {
      if (device_->poll(stream)) ++polled.at(stream);
    }
  }
  EXPECT_FALSE(next_end(yoke::drivers::kDownloadStream).failed);
  EXPECT_THAT(words, testing::Each(expected));
}

TEST_F(OpenClContract, AMarkThatFailsIsAFaultSinceNothingTellsWhichKernelsRan) {
  open_as_made_by(yoke::kNvidia);
  opencl::api().enqueue_marker = [](auto...) { return CL_OUT_OF_RESOURCES; };
  for (int i = 0; i < 3; ++i) launch_step(0, 1, Watch::loosely);
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(next_end(0).failed);
  EXPECT_THAT(device_->fault(), testing::HasSubstr("CL_OUT_OF_RESOURCES"));
}

TEST_F(OpenClContract, TheFirstBodyToTakeTheQueueFailsNoKernelBeforeIt) {
  open_as_made_by(yoke::kNvidia);
  opencl::api().enqueue_marker = [](auto...) { return CL_OUT_OF_RESOURCES; };
  for (int i = 0; i < 4; ++i) launch_step(0, 1, Watch::loosely, i == 3);
  for (int i = 0; i < 4; ++i) EXPECT_EQ(next_end(0).failed, i == 3);
}

TEST_F(OpenClContract, AKernelIsNeverSeenToStartBeforeItsCall) {
  open_as_made_by(0);
  opencl::api().get_event_time = [](cl_event event, cl_uint name, std::size_t size, void* value,
                                    std::size_t* given) {
    const cl_int status = real().get_event_time(event, name, size, value, given);
    if (name == CL_PROFILING_COMMAND_QUEUED) *static_cast<cl_ulong*>(value) += 60'000'000'000;
    return status;
  };
  const auto before = yoke::Clock::now();
  launch_step(0, 1, Watch::timed);
  EXPECT_GE(next_end(0).sighting.value_or(yoke::drivers::Sighting()).start, before);
}

TEST_F(OpenClContract, KernelsAreSeenInTheirOrderThoughSomeHaveNoTimes) {
  open_as_made_by(0);
  launch_step(0, 1, Watch::timed);
  launch_step(0, 1, Watch::timed);
  device_->await(1, 0, 2);
  launch_step(1, 1, Watch::timed);
  std::atomic<bool> have_ended = false;
  const auto wait_for_them = [&](yoke::Gpu* gpu) {
    clFinish(yoke::detail::as_opencl(*gpu).queue());
    have_ended = true;
  };
  device_->launch(1, wait_for_them, Watch::exactly);
  while (!have_ended) std::this_thread::yield();
  const auto next_sighting = [&](Stream stream) {
    return next_end(stream).sighting.value_or(yoke::drivers::Sighting());
  };
  const auto no_times = [](auto...) { return CL_PROFILING_INFO_NOT_AVAILABLE; };
  opencl::api().get_event_time = no_times;
  const auto first_end = next_sighting(0).end;
  opencl::api().get_event_time = real().get_event_time;
  EXPECT_GE(next_sighting(0).start, first_end);
  opencl::api().get_event_time = no_times;
  EXPECT_GE(next_sighting(1).start, first_end);
  EXPECT_FALSE(next_end(1).failed);
}

TEST_F(OpenClContract, ABoxMayEndWithItsBufferThoughTheDriverCountsWholePitches) {
  open_as_made_by(yoke::kNvidia);
  opencl::api().enqueue_read_rect = [](cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                       const std::size_t* origin, const std::size_t* on_host,
                                       const std::size_t* region, std::size_t row_pitch,
                                       std::size_t plane_pitch, auto... rest) {
    const std::size_t counted =
        std::max((origin[1] + region[1]) * row_pitch, (origin[2] + region[2]) * plane_pitch);
    return counted > kWords * sizeof(Word)
               ? CL_INVALID_VALUE
               : real().enqueue_read_rect(queue, buffer, blocks, origin, on_host, region, row_pitch,
                                          plane_pitch, rest...);
  };
  std::vector<Word> numbers(kWords);
  std::iota(numbers.begin(), numbers.end(), 0);
  copy(yoke::drivers::kUploadStream, run_of(numbers.data(), memory_));
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const std::size_t nx = 1 + random() % 5;
    const std::size_t ny = 1 + random() % 5;
    const std::size_t nz = 1 + random() % 3;
    const std::size_t ldy = nx + random() % 20;
    const std::size_t ldz = ldy * (ny + random() % 10);
    const std::size_t spare = kWords - (nx + (ny - 1) * ldy + (nz - 1) * ldz);
    const std::size_t first = spare - random() % (std::min<std::size_t>(spare, 30) + 1);
    std::vector<Word> expected(nx * ny * nz);
    for (std::size_t i = 0; i < expected.size(); ++i)
      expected[i] = numbers[first + i % nx + i / nx % ny * ldy + i / nx / ny * ldz];
    std::vector<Word> box(expected.size());
    constexpr std::size_t kSize = sizeof(Word);
    copy(yoke::drivers::kDownloadStream, {{bytes_at(memory_ + first), ldy * kSize, ldz * kSize},
                                          {bytes_at(box.data()), nx * kSize, nx * ny * kSize},
                                          nx * kSize,
                                          ny,
                                          nz});
    ASSERT_EQ(box, expected) << "in round " << round;
  }
}

}  // namespace
}  // namespace test
