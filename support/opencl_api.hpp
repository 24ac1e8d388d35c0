// The part of OpenCL 1.2 that Yoke calls. It is declared here, and found in the loader on demand,
// so that neither a build nor a run needs OpenCL.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "yoke/opencl.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): OpenCL's own names.
struct _cl_kernel;
struct _cl_platform_id;
struct _cl_program;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace yoke::opencl_api {

using Status = std::int32_t;
using Name = std::uint32_t;  ///< Of something that a `get_..._info` gives.
using Count = std::uint32_t;
using Flags = std::uint64_t;

inline constexpr Status kSuccess = 0;
inline constexpr Status kComplete = 0;  ///< A command that has failed has a negative status.
inline constexpr Status kBuildFailure = -11;
inline constexpr Status kInvalidBuildOptions = -43;

inline constexpr Flags kTypeCpu = 1U << 1U;
inline constexpr Flags kTypeGpu = 1U << 2U;
inline constexpr Flags kTypeAccelerator = 1U << 3U;
inline constexpr Flags kEveryType = 0xffffffff;
inline constexpr Flags kQueueProfiling = 1U << 1U;
inline constexpr Flags kReadWrite = 1U << 0U;
inline constexpr Count kCreateFromRegion = 0x1220;

inline constexpr Name kPlatformVersion = 0x0901;
inline constexpr Name kPlatformName = 0x0902;
inline constexpr Name kDeviceType = 0x1000;
inline constexpr Name kDeviceVendorId = 0x1001;
inline constexpr Name kDeviceMostItems = 0x1005;
inline constexpr Name kDeviceLargestAllocation = 0x1010;
inline constexpr Name kDeviceAlignmentInBits = 0x1019;
inline constexpr Name kDeviceMemory = 0x101F;
inline constexpr Name kDeviceLocalMemory = 0x1023;
inline constexpr Name kDeviceAvailable = 0x1027;
inline constexpr Name kDeviceHasCompiler = 0x1028;
inline constexpr Name kDeviceName = 0x102B;
inline constexpr Name kDriverVersion = 0x102D;
inline constexpr Name kDeviceVersion = 0x102F;
inline constexpr Name kContextPlatform = 0x1084;
inline constexpr Name kProgramBinarySizes = 0x1165;
inline constexpr Name kProgramBinaries = 0x1166;
inline constexpr Name kProgramKernelNames = 0x1168;
inline constexpr Name kBuildLog = 0x1183;
inline constexpr Name kKernelParameters = 0x1191;
inline constexpr Name kParameterSpace = 0x1196;
inline constexpr Name kParameterType = 0x1198;
inline constexpr Name kSpaceLocal = 0x119C;
inline constexpr Name kSpacePrivate = 0x119E;
inline constexpr Name kKernelLargestGroup = 0x11B0;
inline constexpr Name kKernelRequiredGroup = 0x11B1;
inline constexpr Name kKernelLocalMemory = 0x11B2;
inline constexpr Name kEventStatus = 0x11D3;
inline constexpr Name kTimeQueued = 0x1280;
inline constexpr Name kTimeStarted = 0x1282;
inline constexpr Name kTimeEnded = 0x1283;

struct Api {
  using Size = std::size_t;
  template <class... Subject>
  using GetInfo = Status (*)(Subject..., Name, Size, void*, Size*);
  /// After its own arguments come the events to wait for, and the place for its own.
  template <class... Own>
  using Enqueue = Status (*)(_cl_command_queue*, Own..., Count, _cl_event* const*, _cl_event**);
  template <class Host>
  using EnqueueRect =
      Enqueue<_cl_mem*, Count, const Size*, const Size*, const Size*, Size, Size, Size, Size, Host>;

  Status (*get_platforms)(Count, _cl_platform_id**, Count*);
  Status (*get_devices)(_cl_platform_id*, Flags, Count, _cl_device_id**, Count*);
  GetInfo<_cl_platform_id*> get_platform_info;
  GetInfo<_cl_device_id*> get_device_info;
  GetInfo<_cl_program*> get_program_info;
  GetInfo<_cl_program*, _cl_device_id*> get_build_info;
  GetInfo<_cl_kernel*> get_kernel_info;
  GetInfo<_cl_kernel*, Count> get_parameter_info;
  GetInfo<_cl_kernel*, _cl_device_id*> get_group_info;
  GetInfo<_cl_event*> get_event_info;
  GetInfo<_cl_event*> get_event_time;

  _cl_context* (*create_context)(const std::intptr_t*, Count, _cl_device_id* const*,
                                 void (*)(const char*, const void*, Size, void*), void*, Status*);
  _cl_command_queue* (*create_queue)(_cl_context*, _cl_device_id*, Flags, Status*);
  _cl_mem* (*create_buffer)(_cl_context*, Flags, Size, void*, Status*);
  _cl_mem* (*create_sub_buffer)(_cl_mem*, Flags, Count, const void*, Status*);
  _cl_program* (*program_from_source)(_cl_context*, Count, const char**, const Size*, Status*);
  _cl_program* (*program_from_binary)(_cl_context*, Count, _cl_device_id* const*, const Size*,
                                      const unsigned char**, Status*, Status*);
  Status (*build_program)(_cl_program*, Count, _cl_device_id* const*, const char*,
                          void (*)(_cl_program*, void*), void*);
  _cl_kernel* (*create_kernel)(_cl_program*, const char*, Status*);
  Status (*set_argument)(_cl_kernel*, Count, Size, const void*);

  Enqueue<_cl_kernel*, Count, const Size*, const Size*, const Size*> enqueue_kernel;
  Enqueue<_cl_mem*, Count, Size, Size, void*> enqueue_read;
  Enqueue<_cl_mem*, Count, Size, Size, const void*> enqueue_write;
  EnqueueRect<void*> enqueue_read_rect;
  EnqueueRect<const void*> enqueue_write_rect;
  Enqueue<_cl_mem*, _cl_mem*, Size, Size, Size> enqueue_copy;
  Enqueue<_cl_mem*, _cl_mem*, const Size*, const Size*, const Size*, Size, Size, Size, Size>
      enqueue_copy_rect;
  Enqueue<> enqueue_marker;
  Enqueue<> enqueue_barrier;
  Status (*flush)(_cl_command_queue*);
  Status (*finish)(_cl_command_queue*);

  Status (*release_context)(_cl_context*);
  Status (*release_queue)(_cl_command_queue*);
  Status (*release_buffer)(_cl_mem*);
  Status (*release_program)(_cl_program*);
  Status (*release_kernel)(_cl_kernel*);
  Status (*release_event)(_cl_event*);
};

/// These two give 0 or no text if the driver does not say.
template <class T, class GetInfo, class... Question>
T value_of(GetInfo get, Question... question) {
  T value{};
  return get(question..., sizeof value, &value, nullptr) == kSuccess ? value : T{};
}

template <class GetInfo, class... Question>
std::string text_of(GetInfo get, Question... question) {
  std::size_t size = 0;
  if (get(question..., 0, nullptr, &size) != kSuccess) return {};
  std::string text(size, '\0');
  if (get(question..., size, text.data(), nullptr) != kSuccess) return {};
  text.erase(text.find_last_not_of(std::string_view("\0\n ", 3)) + 1);
  return text;
}

}  // namespace yoke::opencl_api
