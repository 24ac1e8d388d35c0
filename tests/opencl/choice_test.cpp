// Which devices a runtime takes.
#include "drivers/opencl/library/platforms.hpp"
#include "runtime/platform/gpu_choice.hpp"
#include "support/pci_vendors.hpp"
#include "tests/opencl/fixture.hpp"

namespace test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// Yoke has its own copy of these.
static_assert(opencl::kBuildFailure == CL_BUILD_PROGRAM_FAILURE &&
              opencl::kInvalidBuildOptions == CL_INVALID_BUILD_OPTIONS &&
              opencl::kTypeCpu == CL_DEVICE_TYPE_CPU && opencl::kTypeGpu == CL_DEVICE_TYPE_GPU &&
              opencl::kTypeAccelerator == CL_DEVICE_TYPE_ACCELERATOR &&
              opencl::kQueueProfiling == CL_QUEUE_PROFILING_ENABLE &&
              opencl::kDeviceVendorId == CL_DEVICE_VENDOR_ID &&
              opencl::kDeviceMostItems == CL_DEVICE_MAX_WORK_ITEM_SIZES &&
              opencl::kDeviceLargestAllocation == CL_DEVICE_MAX_MEM_ALLOC_SIZE &&
              opencl::kDeviceAlignmentInBits == CL_DEVICE_MEM_BASE_ADDR_ALIGN &&
              opencl::kCreateFromRegion == CL_BUFFER_CREATE_TYPE_REGION &&
              opencl::kDeviceMemory == CL_DEVICE_GLOBAL_MEM_SIZE &&
              opencl::kDeviceLocalMemory == CL_DEVICE_LOCAL_MEM_SIZE &&
              opencl::kDeviceAvailable == CL_DEVICE_AVAILABLE &&
              opencl::kDeviceHasCompiler == CL_DEVICE_COMPILER_AVAILABLE &&
              opencl::kDriverVersion == CL_DRIVER_VERSION &&
              opencl::kDeviceVersion == CL_DEVICE_VERSION &&
              opencl::kKernelLocalMemory == CL_KERNEL_LOCAL_MEM_SIZE &&
              opencl::kTimeQueued == CL_PROFILING_COMMAND_QUEUED &&
              opencl::kTimeStarted == CL_PROFILING_COMMAND_START &&
              opencl::kTimeEnded == CL_PROFILING_COMMAND_END);

constexpr std::uint32_t kAmd = 0x1002;
constexpr std::array kOnlyNvidia{yoke::kNvidia};

TEST(OpenClChoice, LeavesOutTheHostsCoresAndCudasCardsUnlessANumberReachesThem) {
  const auto device = [](int ordinal, std::uint32_t vendor, bool is_the_host) {
    return yoke::drivers::DeviceInfo{.kind = "opencl",
                                     .model = "",
                                     .ordinal = ordinal,
                                     .vendor = vendor,
                                     .is_the_host = is_the_host};
  };
  const std::array listed{device(0, kAmd, true), device(1, yoke::kNvidia, false),
                          device(2, kAmd, false)};
  using yoke::runtime::further_gpus;
  EXPECT_THAT(further_gpus(listed, kOnlyNvidia, std::nullopt), ElementsAre(2));
  EXPECT_THAT(further_gpus(listed, {}, std::nullopt), ElementsAre(1, 2));
  EXPECT_THAT(further_gpus(listed, kOnlyNvidia, 2), ElementsAre(2, 1));
  EXPECT_THAT(further_gpus(listed, kOnlyNvidia, 9), ElementsAre(2, 1, 0));
}

TEST(OpenClChoice, LoadsNoDriverUnlessLinuxShowsADeviceThatCudaDoesNotDrive) {
  const ScopedVariable vendors("OCL_ICD_VENDORS", nullptr);
  const ScopedVariable files("OCL_ICD_FILENAMES", nullptr);
  const TemporaryDirectory root;
  const auto may_have = [&](std::span<const std::uint32_t> but_for) {
    return opencl::may_have_devices(but_for, root.path());
  };
  write_text(root.path() / "sys/class/drm/card0/device/vendor", "0x1a03\n");  // It only displays.
  EXPECT_FALSE(may_have({}));
  write_text(root.path() / "sys/class/drm/renderD128/device/vendor", "0x10de\n");
  EXPECT_TRUE(may_have({}));
  EXPECT_FALSE(may_have(kOnlyNvidia));
  {
    const ScopedVariable named("OCL_ICD_VENDORS", "/somewhere");
    EXPECT_TRUE(may_have(kOnlyNvidia));
  }
  write_text(root.path() / "sys/class/drm/renderD129/device/vendor", "0x1002\n");
  EXPECT_TRUE(may_have(kOnlyNvidia));
}

class OpenClWorkers : public OnOpenCl {
 protected:
  /// Makes each device a GPU of another maker.
  static void disguise_devices() {
    opencl::api().get_device_info = [](cl_device_id id, cl_uint name, std::size_t size, void* value,
                                       std::size_t* given) {
      const cl_int status = real().get_device_info(id, name, size, value, given);
      if (name == CL_DEVICE_TYPE) *static_cast<cl_device_type*>(value) = CL_DEVICE_TYPE_GPU;
      if (name == CL_DEVICE_VENDOR_ID) *static_cast<cl_uint*>(value) = kAmd;
      return status;
    };
  }

  static std::vector<std::string> opencl_workers(yoke::Config config) {
    std::mutex mutex;
    std::vector<std::string> names;
    config.on_worker_start = [&](const yoke::Worker& worker) {
      const std::lock_guard lock(mutex);
      if (worker.name.starts_with("opencl")) names.push_back(worker.name);
    };
    const yoke::Runtime rt(config);
    std::ranges::sort(names);
    return names;
  }

 private:
  ScopedVariable look_for_them_{"OCL_ICD_FILENAMES", "-"};
};

TEST_F(OpenClWorkers, AreThereUnaskedOnlyForOtherMakersGpus) {
  if (opencl::find_devices().usable[0].info.is_the_host || has_real_gpu()) {
    EXPECT_THAT(opencl_workers({}), IsEmpty());
  }
  disguise_devices();
  EXPECT_THAT(opencl_workers({}), testing::Contains("opencl0"));
  EXPECT_THAT(opencl_workers({.gpus = has_real_gpu() ? 0 : 1}),
              testing::SizeIs(has_real_gpu() ? 0 : 1));
  EXPECT_THAT(opencl_workers({.gpus = 0}), IsEmpty());
  EXPECT_THAT(opencl_workers({.sim_gpus = 1}), IsEmpty());
  EXPECT_THAT(opencl_workers({.opencl = 0}), IsEmpty());
}

TEST_F(OpenClWorkers, FollowTheVariableUnlessTheProgramWantsNoGpu) {
  const ScopedVariable one("YOKE_OPENCL", "1");
  EXPECT_THAT(opencl_workers({.sim_gpus = 2}), ElementsAre("opencl0"));
  EXPECT_THAT(opencl_workers({.gpus = 0}), IsEmpty());
  const ScopedVariable bad("YOKE_OPENCL", "all");
  EXPECT_THAT([] { opencl_workers({}); }, Fails(yoke::ErrorCode::invalid_setting, "YOKE_OPENCL"));
}

TEST_F(OpenClWorkers, ThatAreTooOldAreLeftOutWithTheReason) {
  opencl::api().get_device_info = [](cl_device_id id, cl_uint name, std::size_t size, void* value,
                                     std::size_t* given) {
    const cl_int status = real().get_device_info(id, name, size, value, given);
    if (name == CL_DEVICE_VERSION && value != nullptr)
      std::copy_n("OpenCL 1.1", 10, static_cast<char*>(value));
    return status;
  };
  EXPECT_THAT([] { yoke::Runtime(config(0)).wait(); },
              Fails(yoke::ErrorCode::invalid_setting, "has only OpenCL 1.1"));
}

}  // namespace
}  // namespace test
