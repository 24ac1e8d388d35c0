#include "bindings/python/native/codelets.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <optional>
#include <span>
#include <string>

#include "bindings/python/native/failures.hpp"

namespace yoke::python {
namespace {

/// A Python body may keep a workspace for each stream, as PyTorch does for cuBLAS. Using a local
/// tells Yoke so, and a graph then keeps the calls on each stream in order.
struct StreamState {};

nb::object without_views(const nb::object& result, std::span<const Call::Operand> operands,
                         std::span<const BufferLoan> loans) {
  if (result.is_none() || std::ranges::none_of(loans, &BufferLoan::is_in_use)) return result;
  nb::list ranges;
  for (const Call::Operand& operand : operands) {
    if (operand.passing == Passing::handle) continue;
    ranges.append(loans[ranges.size()].addresses(*operand.form));
  }
  return nb::module_::import_("yoke._results").attr("without_views")(result, ranges);
}

/// Calls a body, on a GPU if `gpu` is set. The arrays that it is given have gone when this returns,
/// unless the body has kept them.
nb::object call_body(nb::handle body, nb::handle values, std::span<const Call::Operand> operands,
                     const detail::Buffer* buffers, Gpu* gpu) {
  std::vector<BufferLoan> loans;
  loans.reserve(operands.size());
  nb::list arguments(values);  // A copy, since a body may be called twice.
  std::optional<std::size_t> open_list;
  for (const Call::Operand& operand : operands) {
    const detail::Buffer& buffer = *buffers++;
    if (operand.passing == Passing::handle) continue;
    const BufferLoan& loan = loans.emplace_back(buffer);
    const nb::object array =
        gpu != nullptr ? loan.on_gpu(*operand.form) : loan.on_host(*operand.form, operand.writable);
    if (operand.passing == Passing::array) {
      arguments[operand.parameter] = array;
      continue;
    }
    if (std::exchange(open_list, operand.parameter) != operand.parameter) {
      arguments[operand.parameter] = nb::list();
    }
    nb::borrow<nb::list>(arguments[operand.parameter]).append(array);
  }
  nb::object launch_target;
  if (gpu != nullptr) {
    gpu->local<StreamState>();
    launch_target = nb::cast(GpuRef{gpu});
    arguments.insert(0, launch_target);
  }
  PyObject* const result = outliving_python([&] {
    return PyObject_Vectorcall(body.ptr(), PySequence_Fast_ITEMS(arguments.ptr()), arguments.size(),
                               nullptr);
  });
  if (gpu != nullptr) nb::cast<GpuRef&>(launch_target).gpu = nullptr;
  if (result != nullptr) {
    arguments.reset();
    return without_views(nb::steal(result), operands, loans);
  }

  const nb::python_error error;
  // The frames' variables would hold on to the GPU's memory for as long as the failure is kept.
  if (const Worker* const worker = this_worker(); worker != nullptr && worker->kind == On::gpu) {
    nb::module_::import_("traceback").attr("clear_frames")(error.traceback());
  }
  throw BodyFailure(error);
}

/// Runs `work` with the GIL. Only a BodyFailure may carry a Python exception into Yoke.
template <class Work>
void in_python(Gpu* gpu, const Work& work) {
  const BodyUnderWay under_way;
  const WithGil gil;
  try {
    // Freeing another task's arguments could call CUDA, which a capture would not allow.
    if (gpu == nullptr) Reference::release_dropped();
    work();
  } catch (const nb::python_error& error) {
    throw BodyFailure(error);
  }
}

void run_task(void* callable, Gpu* gpu, const detail::Buffer* buffers, const void* arguments) {
  const Call& call = *static_cast<const Call*>(arguments);
  const std::size_t variant = *static_cast<const std::size_t*>(callable);
  in_python(gpu, [&] {
    if (call.session->is_interrupted.load()) throw BodyFailure();
    const nb::object result = call_body(nb::borrow<nb::tuple>(call.bodies.get())[variant],
                                        call.values.get(), call.operands, buffers, gpu);
    if (call.result && !result.is_none()) *call.result = Reference(result);
  });
}

/// The `init` or `combine` of a reduction, whose tasks Yoke submits with no arguments.
struct ReductionStep {
  Reference body;
  std::vector<Call::Operand> operands;
};

void run_step(void* callable, Gpu* gpu, const detail::Buffer* buffers, const void* /*arguments*/) {
  const ReductionStep& step = *static_cast<const ReductionStep*>(callable);
  in_python(gpu, [&] {
    nb::list values;
    for (std::size_t i = 0; i < step.operands.size(); ++i) values.append(nb::none());
    call_body(step.body.get(), values, step.operands, buffers, gpu);
  });
}

void write_words(const void* arguments, std::uint64_t* words) {
  std::ranges::copy(static_cast<const Call*>(arguments)->words, words);
}

void copy_key(void* /*callable*/, const detail::Buffer* /*operands*/, const void* arguments,
              detail::TaskTraits& traits) {
  const detail::TaskTraits& own = static_cast<const Call*>(arguments)->traits;
  traits.key = own.key;
  traits.key_size = own.key_size;
}

void copy_flops(void* /*callable*/, const detail::Buffer* /*operands*/, const void* arguments,
                detail::TaskTraits& traits) {
  traits.flops = static_cast<const Call*>(arguments)->traits.flops;
}

void begin_codelet(Codelet* codelet, const std::string& name, const std::string& signature,
                   unsigned version, bool is_pure) {
  detail::CodeletPtr state = detail::set_version(
      runtime::Port::make_codelet(name, signature, {.is_interpreted = true}), version);
  new (codelet) Codelet{is_pure ? detail::set_pure(state) : state};
}

/// `words` is the number that each call has, if its arguments are plain values.
void add_body(Codelet& codelet, bool is_cuda, std::size_t variant,
              std::optional<std::size_t> words) {
  codelet.state = detail::add_variant(
      codelet.state, is_cuda ? On::gpu : On::cpu,
      {std::make_shared<std::size_t>(variant), run_task, false, sizeof variant,
       words ? detail::ArgumentWords{write_words, *words} : detail::ArgumentWords{}});
}

void add_step(Codelet& codelet, bool is_cuda, nb::handle body, const Form& form, bool combines) {
  std::vector<Call::Operand> operands{{0, &form, Passing::array, true}};
  if (combines) operands.push_back({1, &form, Passing::array, false});
  codelet.state = detail::add_variant(
      codelet.state, is_cuda ? On::gpu : On::cpu,
      {std::make_shared<ReductionStep>(ReductionStep{Reference(body), std::move(operands)}),
       run_step});
}

void add_describer(Codelet& codelet, bool is_key) {
  using Role = detail::Describer::Role;
  codelet.state =
      detail::set_describer(codelet.state, is_key ? Role::key : Role::flops,
                            {std::make_shared<char>(), is_key ? copy_key : copy_flops, 1});
}

detail::Reducer builtin_reducer(std::uint8_t op, const std::array<std::uint8_t, 2>& numbers,
                                bool reproducible, bool from_identity) {
  detail::Reducer reducer = detail::builtin_reducer(
      static_cast<detail::Operator>(op),
      {static_cast<detail::NumberType::Kind>(numbers[0]), numbers[1]}, reproducible);
  reducer.from_identity = from_identity;
  return reducer;
}

}  // namespace

Gpu& GpuRef::get() const {
  if (gpu == nullptr) throw Error(ErrorCode::invalid_argument, "that CUDA body has returned");
  return *gpu;
}

void bind_codelets(nb::module_& module) {
  nb::class_<Codelet>(module, "Codelet")
      .def("__init__", begin_codelet)
      .def("add_body", add_body, nb::arg(), nb::arg(), nb::arg().none())
      .def("add_step", add_step)
      .def("add_describer", add_describer);
  nb::class_<detail::Reducer>(module, "Reducer")
      .def("__init__", [](detail::Reducer* reducer, const Codelet& init, const Codelet& combine,
                          bool reproducible, bool from_identity) {
        new (reducer) detail::Reducer{init.state, combine.state, reproducible, from_identity};
      });
  module.def("builtin_reducer", builtin_reducer);
  nb::class_<GpuRef>(module, "Gpu")
      .def("device", [](const GpuRef& own) { return own.get().device(); })
      .def("stream",
           [](const GpuRef& own) { return reinterpret_cast<std::uintptr_t>(own.get().stream()); });
}

}  // namespace yoke::python
