// NVRTC compiles without a GPU.
#include "drivers/cuda/kernels/nvrtc.hpp"

#include "drivers/cuda/kernels/kernel_parameters.hpp"
#include "drivers/cuda/kernels/source_program.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/helpers.hpp"

namespace test {
namespace {

class NvrtcCompiler : public testing::Test {
 protected:
  using Source = yoke::drivers::cuda::KernelSource;
  static constexpr const char* kEmpty = "extern \"C\" __global__ void k() {}";

  void SetUp() override {
    const auto& search = yoke::drivers::cuda::find_nvrtc();
    if (!search.found) GTEST_SKIP() << search.why_none;
  }
  static auto compile(const Source& source, int capability = 80) {
    return yoke::detail::SourceProgram(source).binary(capability,
                                                      yoke::drivers::cuda::nvrtc_compiler());
  }
  template <class... Parts>
  static void expect_refusal(const Source& source, Parts... parts) {
    EXPECT_THAT([&] { compile(source); }, Fails(yoke::ErrorCode::invalid_argument, parts...));
  }

  ScopedVariable redirection{"YOKE_KERNEL_CACHE", sampling_dir().c_str()};
};

TEST_F(NvrtcCompiler, GivesACubinOfATemplateThatTakesViewsAndCachesIt) {
  const Source source{"blas::copy<float>", R"(
    #include <yoke/views.hpp>
    #include "yoke/views.hpp"
    namespace blas {
    template <class T>
    __global__ void copy(yoke::Matrix<T> m, yoke::Scalar<T> s) {
      const yoke::Matrix<const T> input = m;
      *s = input(std::size_t{0}, 0);
    }
    })"};
  const auto binary = compile(source);
  EXPECT_THAT(binary.symbol, testing::StartsWith("_ZN4blas4copyIfE"));
  EXPECT_THAT(binary.image, testing::StartsWith("\177ELF"));
  auto cached_only = yoke::drivers::cuda::nvrtc_compiler();
  cached_only.compile = nullptr;
  EXPECT_EQ(yoke::detail::SourceProgram(source).binary(80, cached_only), binary);
}

TEST_F(NvrtcCompiler, TellsTheParametersOfAnyKernel) {
  const auto parameters_of = [](const char* name) {
    return yoke::drivers::cuda::parameter_types(compile({name, R"(
      #include <yoke/views.hpp>
      extern "C" __global__ void plain(const float* __restrict__, const int) {}
      template <class T, int N> static __global__ void generic(yoke::Vector<T>, T) {} // \)"})
                                                    .signature);
  };
  using testing::ElementsAre;
  using testing::Optional;
  EXPECT_THAT(parameters_of("plain"), Optional(ElementsAre("float const*", "int")));
  EXPECT_THAT(parameters_of("&generic<double, 2>"),
              Optional(ElementsAre("yoke::Vector<double>", "double")));
}

TEST_F(NvrtcCompiler, GivesPtxForANewerCardAndAnErrorForOneTooOld) {
  EXPECT_THAT(compile({"k", kEmpty}, 990).image, testing::HasSubstr(".entry k("));
  EXPECT_THAT(compile({"k", kEmpty, {"-arch=compute_75", "--std=c++17"}}).image,
              testing::HasSubstr(".target sm_75"));
  EXPECT_THAT([] { compile({"k", kEmpty}, 20); },
              Fails(yoke::ErrorCode::task_failed, "architecture", "2.0", "older CUDA Toolkit"));
}

TEST_F(NvrtcCompiler, ErrorsHaveTheLog) {
  expect_refusal({"k", "\n__global__ void k() { mistake(); } // \x1b[2J"}, "kernel k", "source(2)",
                 "\"mistake\" is undefined");
  expect_refusal({"missing\x1b", kEmpty}, "kernel missing\\x1b");
  expect_refusal({"k", kEmpty, {"--no-such-option"}}, "--no-such-option");
  expect_refusal({"k", std::string(kEmpty) + '\0'}, "null character");
}

TEST_F(NvrtcCompiler, AChangedHeaderIsReadAgain) {
  const Source source{"k",
                      "#include <value.h>\n__global__ void k(int* p) { *p = VALUE; }",
                      {"-I" + sampling_dir().native()}};
  write_text(sampling_dir() / "value.h", "#define VALUE 1\n");
  const auto first = compile(source);
  write_text(sampling_dir() / "value.h", "#define VALUE 2\n");
  EXPECT_NE(compile(source), first);
}

TEST_F(NvrtcCompiler, IsTooNewForADriverOfAnEarlierMajorVersion) {
  const auto why = [](int driver_version) {
    const auto& nvrtc = yoke::drivers::cuda::find_nvrtc().found;
    return nvrtc ? nvrtc->why_too_new(driver_version).value_or("") : "none";
  };
  EXPECT_THAT(why(11080), testing::HasSubstr("install the NVRTC of CUDA 11"));
  EXPECT_EQ(why(13000), "");
}

TEST(NvrtcLoading, SaysWhereItLookedAndWhatToDo) {
  const std::array directories{sampling_dir()};
  const auto broken = sampling_dir() / "libnvrtc.so.12";
  write_text(broken, "not a library");
  EXPECT_THAT([&] { yoke::drivers::cuda::Nvrtc::load(directories, 0); },
              Fails(yoke::ErrorCode::task_failed, broken.c_str(), "CUDA_HOME"));
}

}  // namespace
}  // namespace test
