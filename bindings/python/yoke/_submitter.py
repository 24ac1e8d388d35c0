"""`submit`, which a runtime and its groups share."""

import inspect
import operator
import weakref
from collections.abc import Iterable
from types import CodeType, FunctionType, MethodType
from typing import Any

from . import _core, _gpu
from ._codelet import ON, Codelet, On, Template, Traits, check_on, codelet, model_name
from ._lifetime import Lifetime
from ._operands import Operand, describe, refuse_handles, shortcut_to, take_operands, words_of
from ._parameters import Body, Parameters
from ._task import Task

_FORM = operator.itemgetter(3)


@codelet(name="")
def _call_any(function: Body, args: tuple[object, ...], kwargs: dict[str, object]) -> object:
    return function(*args, **kwargs)


# By code, since a loop makes a new function from the same lambda each time.
_templates: weakref.WeakKeyDictionary[CodeType, tuple[object, Template]] = (
    weakref.WeakKeyDictionary()
)


def _template_for(work: Body) -> Template | None:
    """For a function that stands for a CPU-only codelet. None if it is no Python function."""
    inner = work.__func__ if isinstance(work, MethodType) else work
    if hasattr(inner, "__wrapped__"):
        inner = inspect.unwrap(inner)
    if not isinstance(inner, FunctionType):
        return None
    likeness = (type(work), inner.__annotations__)
    known = _templates.get(inner.__code__)
    if known is None or known[0] != likeness:
        template = Template(model_name(work), Parameters(work), Traits(), True, 0)
        known = _templates[inner.__code__] = (likeness, template)
    return known[1]


class Submitter:
    """What submits tasks: a `Runtime`, a `TaskGroup`, or the result of their `options`."""

    def __init__(
        self, lifetime: Lifetime, group: _core.Group | None, options: _core.Options | None
    ) -> None:
        self._lifetime = lifetime
        self._group = group
        self._options = options

    def submit(self, work: Body, /, *args: Any, **kwargs: Any) -> Task:
        """Submits the call `work(*args, **kwargs)` as a task, and does not wait for it.

        `work` is a codelet, or any other callable, which then runs on a CPU. Give a handle for each
        operand. The other arguments are not copied, so leave them unchanged until the task ends.
        """
        session = self._lifetime.open_session()
        if type(work) is Codelet:
            template, bodies, code = work._assembled
        elif (found := _template_for(work)) is not None:
            template, bodies, code = found, (found.parameters.by_position(work),), (work,)
        else:
            if not callable(work):
                raise TypeError(f"submit takes a codelet or a function, not {type(work).__name__}")
            refuse_handles((*args, *kwargs.values()))
            return self.submit(_call_any, work, args, kwargs)

        shortcut = template.shortcut
        if shortcut is not None and not kwargs:
            native = shortcut.submit(session, self._group, bodies, args, self._options)
            if native is not None:
                return Task(native, session)

        parameters = template.parameters
        if len(args) == parameters.positional_count and not kwargs:
            values = list(args)
        else:
            signature = work._signature if type(work) is Codelet else inspect.signature(work)
            values = parameters.bind(signature, args, kwargs)

        words = description = None
        if template.is_plain:
            operands = take_operands(session, parameters, values)
        else:
            key, flops = describe(template.traits, parameters, values)
            operands = take_operands(session, parameters, values)
            words = words_of(parameters, values, operands) if template.traits.pure else None
            description = _core.Description(words or (), key, flops)

        forms = _forms_with_lists(operands) if parameters.has_lists else map(_FORM, operands)
        types = (words is None, *forms)
        known = template.instances.get(types)
        if known is None:
            if template.cuda_variants and session.gpus() and not session.has_simulated_gpus():
                _gpu.load_cupy()  # In a body, the time for that would count as the task's.
            by_place = {operand[0]: operand[3] for operand in operands}
            made = template.instantiate(by_place, code, None if words is None else len(words))
            shortcut = shortcut_to(made, template, by_place, words is not None)
            known = template.instances.setdefault(types, (made, shortcut))
        instance, template.shortcut = known
        native = _core.submit(
            session,
            self._group,
            instance,
            bodies,
            values,
            operands,
            not template.traits.pure,
            description,
            self._options,
        )
        return Task(native, session)

    def options(
        self,
        *,
        priority: int = 0,
        on: On = "any",
        device: int | None = None,
        after: Task | Iterable[Task] = (),
        detached: bool = False,
    ) -> "Submitter":
        """Returns something whose `submit` uses these options, as in `rt.options(on="gpu").submit`.

        Args:
            priority: Among ready tasks, one with a higher priority runs first.
            on: The kind of device that may run the task.
            device: The one GPU that may run it, counted from 0.
            after: Tasks that must end first. If one of them fails, this one is cancelled.
            detached: For a task that a body submits: it does not take its parent's place.
        """
        check_on(on)
        if device is not None and device < 0:
            raise ValueError("GPUs are counted from 0")
        earlier = [task._native for task in ([after] if isinstance(after, Task) else after)]
        options = _core.Options(priority, ON.index(on), device, earlier, bool(detached))
        return Submitter(self._lifetime, self._group, options)


def _forms_with_lists(operands: list[Operand]) -> list[object]:
    """The operands' types. The length of a list does not count if its arrays are all alike."""
    typed = [(operand[0], operand[3]) for operand in operands]
    alike = list(dict.fromkeys(typed))
    return [*(alike if len(alike) == len(dict(alike)) else typed)]
