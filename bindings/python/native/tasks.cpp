#include "bindings/python/native/tasks.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings/python/native/codelets.hpp"
#include "bindings/python/native/failures.hpp"
#include "bindings/python/native/handles.hpp"
#include "bindings/python/native/plain_values.hpp"
#include "yoke/task_group.hpp"

namespace yoke::python {
namespace {

/// `submit` keeps the GIL, since taking it back from a worker can take milliseconds. It lets go
/// once in so many tasks, to wait for room in the window and to give other threads a turn.
constexpr unsigned kSubmitsBetweenPauses = 256;

struct SubmittedTask {
  Task task;
  std::shared_ptr<Reference> result;
};

/// What only some tasks have.
struct Description {
  std::vector<std::uint64_t> words;
  detail::TaskTraits traits;
};

void describe(Description* description, const std::vector<std::uint64_t>& words,
              const std::vector<std::int64_t>& key, std::optional<double> flops) {
  if (key.size() > detail::kMostKeyValues) throw nb::value_error("a key has at most 8 values");
  detail::TaskTraits traits{.key_size = key.size(), .flops = flops};
  std::ranges::copy(key, traits.key.begin());
  new (description) Description{words, traits};
}

void make_options(TaskOptions* options, int priority, std::uint8_t on,
                  std::optional<unsigned> device, const std::vector<SubmittedTask>& after,
                  bool detached) {
  TaskOptions made{
      .priority = priority, .on = static_cast<On>(on), .device = device, .detached = detached};
  for (const SubmittedTask& earlier : after) made.after.push_back(earlier.task);
  new (options) TaskOptions(std::move(made));
}

/// One task on its way into the library.
struct Draft {
  Draft(const nb::tuple& bodies, const nb::list& values, std::size_t operands) {
    detail::require_memory_for_new_work();
    call->bodies = Reference(bodies);
    call->values = Reference(values);
    call->operands.reserve(operands);
    uses.reserve(operands);
  }

  void add(const Call::Operand& operand, const detail::Use& use) {
    if (operand.passing == Passing::handle) handles.push_back(uses.size());
    uses.push_back(use);
    call->operands.push_back(operand);
  }

  SubmittedTask submit(Session& session, TaskGroup* group, const Codelet& codelet, bool has_result,
                       const TaskOptions* options) {
    runtime::Port& port = session.port();
    if (++session.submitted % kSubmitsBetweenPauses == 0 && !port.is_inside()) {
      wait_without_gil([&] {
        port.wait_for_room();
        give_others_a_turn();
      });
      if (session.is_shut_down)
        throw Error(ErrorCode::invalid_argument, "the runtime has been closed");
    }
    call->session = &session;
    const auto result = has_result ? std::make_shared<Reference>() : nullptr;
    call->result = result;
    const detail::Submitter& target =
        group != nullptr ? static_cast<detail::Submitter&>(*group) : port;
    detail::Arguments::Boxed boxed(call.release(),
                                   [](void* own) { delete static_cast<Call*>(own); });
    const TaskOptions none;
    return {runtime::Port::run_in(target, options != nullptr ? *options : none, codelet.state, uses,
                                  {.boxed = std::move(boxed), .handles = handles}),
            result};
  }

  std::unique_ptr<Call> call = std::make_unique<Call>();
  std::vector<detail::Use> uses;
  std::vector<std::size_t> handles;
};

/// Each operand is a tuple of its parameter's position, a Passing, a Handle, a Form, an Access and
/// a Reducer or None.
SubmittedTask submit(Session& session, TaskGroup* group, const Codelet& codelet,
                     const nb::tuple& bodies, const nb::list& values, const nb::list& operands,
                     bool has_result, const Description* description, const TaskOptions* options) {
  Draft draft(bodies, values, operands.size());
  if (description != nullptr) {
    draft.call->words = description->words;
    draft.call->traits = description->traits;
  }
  for (const nb::handle item : operands) {
    const auto fields = nb::borrow<nb::tuple>(item);
    const auto passing = static_cast<Passing>(nb::cast<std::uint8_t>(fields[1]));
    const auto access = static_cast<detail::Access>(nb::cast<std::uint8_t>(fields[4]));
    draft.add({nb::cast<std::size_t>(fields[0]), nb::cast<const Form*>(fields[3]), passing,
               access != detail::Access::read},
              {nb::cast<const Handle&>(fields[2]).get(), access,
               nb::cast<const detail::Reducer*>(fields[5])});
  }
  return draft.submit(session, group, codelet, has_result, options);
}

/// Submits the commonest calls of one codelet without the package's own checks, which cost more
/// than all the rest: those that give a plain handle of a known Form for each operand.
struct Shortcut {
  /// Each operand is its parameter's position, its Form and its Access.
  using Operand = std::tuple<std::size_t, const Form*, std::uint8_t>;

  [[nodiscard]] bool fits(const nb::tuple& given) const {
    static const nb::handle name_of_form = PyUnicode_InternFromString("_form");
    static const nb::handle name_of_writable = PyUnicode_InternFromString("_writable");
    const auto is_as_known = [&](const Operand& operand) {
      const auto& [place, form, access] = operand;
      const nb::handle data = given[place];
      return data.type().is(handle_types.front()) &&
             nb::cast<const Form*>(data.attr(name_of_form)) == form &&
             (detail::Access{access} == detail::Access::read ||
              nb::cast<bool>(data.attr(name_of_writable)));
    };
    const auto is_a_handle = [&](std::size_t place) {
      return std::ranges::any_of(handle_types,
                                 [&](nb::handle type) { return given[place].type().is(type); });
    };
    return given.size() == operands.size() + arguments.size() &&
           std::ranges::all_of(operands, is_as_known) &&
           std::ranges::none_of(arguments, is_a_handle);
  }

  /// Nothing for any other call.
  std::optional<SubmittedTask> submit(Session& session, TaskGroup* group, const nb::tuple& bodies,
                                      const nb::tuple& given, const TaskOptions* options) const {
    static const nb::handle name_of_handle = PyUnicode_InternFromString("_handle");
    if (!fits(given)) return std::nullopt;
    const nb::list values(static_cast<nb::handle>(given));
    auto words = is_pure ? words_of(values, arguments) : std::nullopt;
    if (words.has_value() != has_words) return std::nullopt;
    for (const Operand& operand : operands) values[std::get<0>(operand)] = nb::none();
    Draft draft(bodies, values, operands.size());
    if (words) draft.call->words = std::move(*words);
    for (const auto& [place, form, number] : operands) {
      const detail::Access access{number};
      draft.add(
          {place, form, Passing::array, access != detail::Access::read},
          {nb::cast<const Handle&>(given[place].attr(name_of_handle)).get(), access, nullptr});
    }
    return draft.submit(session, group, codelet, !is_pure, options);
  }

  Codelet codelet;
  std::vector<Operand> operands;
  std::vector<std::size_t> arguments;  ///< The other parameters' positions.
  bool is_pure;
  bool has_words;
  std::vector<nb::handle> handle_types;  ///< `Data`, and the others that are only for operands.
};

void call_on_end(const SubmittedTask& submitted, nb::handle callback) {
  submitted.task.on_end(
      [kept = std::make_shared<Reference>(callback)](const std::exception_ptr& error) {
        const BodyUnderWay under_way;
        const WithGil gil;
        try {
          const nb::object exception = error ? to_python(error) : nb::none();
          outliving_python([&] { kept->get()(exception); });
        } catch (const nb::python_error& thrown) {
          throw BodyFailure(thrown);
        }
      });
}

void wait_for_task(const SubmittedTask& submitted, bool stays_in_place) {
  wait_without_gil([&] { stays_in_place ? submitted.task.wait(in_place) : submitted.task.wait(); });
}

void throw_error_of(const SubmittedTask& ended) {
  if (const std::exception_ptr error = runtime::Port::error_of(ended.task)) {
    std::rethrow_exception(error);
  }
}

nb::object result_of(const SubmittedTask& ended) {
  return ended.result && ended.result->get() ? nb::borrow(ended.result->get()) : nb::none();
}

}  // namespace

void bind_tasks(nb::module_& module) {
  nb::class_<SubmittedTask>(module, "Task")
      .def("done", [](const SubmittedTask& submitted) { return submitted.task.done(); })
      .def("wait", wait_for_task)
      .def("raise_error", throw_error_of)
      .def("result", result_of)
      .def("on_end", call_on_end);
  nb::class_<Description>(module, "Description")
      .def("__init__", describe, nb::arg(), nb::arg(), nb::arg().none());
  nb::class_<TaskOptions>(module, "Options")
      .def("__init__", make_options, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  nb::class_<Shortcut>(module, "Shortcut")
      .def(nb::init<Codelet, std::vector<Shortcut::Operand>, std::vector<std::size_t>, bool, bool,
                    std::vector<nb::handle>>())
      .def("submit", &Shortcut::submit, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg().none());
  module.def("words_of", words_of);
  module.def("submit", submit, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
}

}  // namespace yoke::python
