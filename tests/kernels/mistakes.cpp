// With MISTAKES, each statement must fail to compile with a message of Yoke's.
#include <yoke/cuda.hpp>

#ifdef MISTAKES
void scale(yoke::Vector<float> v, float a);

void mistakes(yoke::Gpu& gpu, yoke::Vector<float> v, yoke::Vector<const float> input) {
  yoke::launch(gpu, scale, {.threads = 1}, v);
  yoke::launch(gpu, scale, {.threads = 1}, input, 2.0F);
  yoke::launch(gpu, yoke::SourceKernel("k", ""), {.threads = 1}, std::string("text"));
  static_cast<void>(yoke::tune_block_size(yoke::Codelet<int>(""), [](yoke::Gpu&, int) {}));
}
#endif
