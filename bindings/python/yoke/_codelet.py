"""Codelets: functions that Yoke can run as tasks."""

import functools
import inspect
import weakref
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, overload

from . import _core, _gpu
from ._fingerprint import fingerprint
from ._parameters import Access, Body, Parameters

On: TypeAlias = Literal["any", "cpu", "gpu"]
KeyFunction: TypeAlias = Callable[..., int | Iterable[int]]
FlopsFunction: TypeAlias = Callable[..., float]

ON: tuple[On, ...] = ("any", "cpu", "gpu")  # By the library's numbers.


def check_on(on: On) -> None:
    if on not in ON:
        raise ValueError(f'on is "cpu", "gpu" or "any", not {on!r}')


class Traits(NamedTuple):
    """What a codelet says of its tasks."""

    pure: bool = False
    key: KeyFunction | None = None
    flops: FlopsFunction | None = None


class Template:
    """A codelet without its functions, from which come the library's codelets.

    As in C++, there is one of those for each set of operand types, with models of its own.
    """

    def __init__(
        self, name: str, parameters: Parameters, traits: Traits, on_cpu: bool, cuda_variants: int
    ) -> None:
        self.name = name
        self.parameters = parameters
        self.traits = traits
        self.is_plain = traits == Traits()
        self.instances: dict[Hashable, tuple[_core.Codelet, _core.Shortcut | None]] = {}
        self.shortcut: _core.Shortcut | None = None  # To the instance that was used last.
        self.steps: dict[Hashable, _core.Codelet] = {}  # As the init or combine of reductions.
        self._on_cpu = on_cpu
        self.cuda_variants = cuda_variants

    def instantiate(
        self, forms: dict[int, _core.Form], code: Iterable[object], words: int | None
    ) -> _core.Codelet:
        """`forms` goes by parameter, and `words` counts those that stand for plain arguments."""
        instance = _core.Codelet(
            self.name, self.signature(forms), fingerprint(code), self.traits.pure
        )
        for variant in range(self._on_cpu + self.cuda_variants):
            instance.add_body(variant >= self._on_cpu, variant, words)
        if self.traits.key is not None:
            instance.add_describer(True)
        if self.traits.flops is not None:
            instance.add_describer(False)
        _instantiated.add(weakref.ref(self, _instantiated.discard))
        return instance

    def signature(self, forms: dict[int, _core.Form]) -> str:
        types = ["object"] * len(self.parameters.names)
        for place, role in self.parameters.operands:
            types[place] = f"{role}<{_describe(forms[place])}>" if place in forms else str(role)
        return ", ".join(types)


_instantiated: set[weakref.ref[Template]] = set()


def forget_instances() -> None:
    """Has each codelet's code read again, since a notebook may have redefined what it calls."""
    for reference in _instantiated.copy():
        if (template := reference()) is not None:
            template.instances.clear()
            template.shortcut = None


def _describe(form: _core.Form) -> str:
    axes = list(form.axes)
    order = "" if len(axes) < 2 else " F" if axes == sorted(axes) else " C"
    return f"{form.dtype.name} {len(axes)}-D{order}"


def model_name(function: Body) -> str:
    """The models of a function with no name are not saved."""
    name: str = getattr(function, "__name__", "")
    return "" if name == "<lambda>" else name


class Codelet:
    """A named function with a body for each kind of device. It comes from `@yoke.codelet`.

    Calling it runs the decorated function at once, on the arrays that it is given.
    """

    def __init__(
        self, function: Body, name: str | None, on: On, traits: Traits, block_sizes: Sequence[int]
    ) -> None:
        check_on(on)
        if block_sizes and on == "cpu":
            raise ValueError('block_sizes are for a CUDA body: give them to .cuda, or set on="gpu"')
        functools.update_wrapper(self, function, updated=())
        self.name = model_name(function) if name is None else name
        self._function = function
        self._signature = inspect.signature(function)
        self._parameters = Parameters(function)
        self._traits = traits
        self._cpu = function if on != "gpu" else None
        self._cuda = function if on != "cpu" else None
        self._block_sizes = _checked(block_sizes)
        self._assemble()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<yoke.Codelet {self.name}>"

    def __reduce__(self) -> str:
        """It is pickled by name, as a function is."""
        name: str = vars(self)["__qualname__"]
        return name

    def cpu(self, body: Body, /) -> "Codelet":
        """A decorator that sets the CPU body, in place of any earlier one."""
        self._cpu = self._fitting(body)
        self._assemble()
        return self

    @overload
    def cuda(self, body: Body, /, *, block_sizes: Sequence[int] = ()) -> "Codelet": ...
    @overload
    def cuda(self, /, *, block_sizes: Sequence[int] = ()) -> Callable[[Body], "Codelet"]: ...
    def cuda(
        self, body: Body | None = None, /, *, block_sizes: Sequence[int] = ()
    ) -> "Codelet | Callable[[Body], Codelet]":
        """A decorator that sets the CUDA body, in place of any earlier one.

        With `block_sizes`, Yoke times the body's source kernels at each, and keeps to the fastest.
        """
        if body is None:
            return functools.partial(self.cuda, block_sizes=block_sizes)
        self._cuda, self._block_sizes = self._fitting(body), _checked(block_sizes)
        self._assemble()
        return self

    def _fitting(self, body: Body) -> Body:
        if not Parameters(body).match(self._parameters):
            raise TypeError(
                f"each body of {self._parameters.label} needs the same parameters, with the same "
                "operands' annotations"
            )
        return body

    def _assemble(self) -> None:
        by_position = self._parameters.by_position
        on_cpu = [] if self._cpu is None else [by_position(self._cpu)]
        on_gpu = [
            functools.partial(_gpu.run_cuda_body, by_position(body), size, self._traits.pure)
            for body in ([] if self._cuda is None else [self._cuda])
            for size in self._block_sizes or (None,)
        ]
        template = Template(self.name, self._parameters, self._traits, bool(on_cpu), len(on_gpu))
        code = (self._cpu, self._cuda, self._block_sizes)
        # They change together, since another thread may be submitting.
        self._assembled: tuple[Template, tuple[Body, ...], tuple[object, ...]] = (
            template,
            (*on_cpu, *on_gpu),
            code,
        )

    def _as_step(self, form: _core.Form, combines: bool) -> _core.Codelet:
        """The library's codelet for this one as a reduction's `init` or `combine`."""
        template, bodies, code = self._assembled
        known = template.steps.get((form, combines))
        if known is not None:
            return known
        reads = [role.access == Access.READ for _, role in self._parameters.operands]
        if (
            reads != ([False, True] if combines else [False])
            or self._parameters.arguments
            or any(role.is_list or role.is_handle for _, role in self._parameters.operands)
        ):
            wanted = "(into: yoke.InOut, other: yoke.In)" if combines else "(into: yoke.Out)"
            raise TypeError(f"for a reduction, {self._parameters.label} must take {wanted}")
        signature = template.signature(dict.fromkeys(range(len(reads)), form))
        step = _core.Codelet(self.name, signature, fingerprint(code), self._traits.pure)
        for variant, body in enumerate(bodies):
            step.add_step(variant >= len(bodies) - template.cuda_variants, body, form, combines)
        return template.steps.setdefault((form, combines), step)


def _checked(block_sizes: Sequence[int]) -> tuple[int, ...]:
    if any(size < 1 for size in block_sizes):
        raise ValueError("a block has at least one thread")
    return tuple(block_sizes)


@overload
def codelet(function: Body, /) -> Codelet: ...
@overload
def codelet(
    *,
    name: str | None = None,
    on: On = "cpu",
    pure: bool = False,
    key: KeyFunction | None = None,
    flops: FlopsFunction | None = None,
    block_sizes: Sequence[int] = (),
) -> Callable[[Body], Codelet]: ...
def codelet(
    function: Body | None = None,
    /,
    *,
    name: str | None = None,
    on: On = "cpu",
    pure: bool = False,
    key: KeyFunction | None = None,
    flops: FlopsFunction | None = None,
    block_sizes: Sequence[int] = (),
) -> Codelet | Callable[[Body], Codelet]:
    """A decorator that makes a codelet. `yoke.In`, `yoke.InOut` and `yoke.Out` mark its operands.

    Args:
        function: The first body.
        name: What models, traces and errors call it. The default is the function's name.
        on: Whether the function is the CPU body, the CUDA body, or both (`"any"`).
        pure: A promise that each body depends on its operands and arguments alone, and submits
            nothing. Yoke may then call a body twice, or replay its kernels without calling it.
        key: Gives up to eight integers by which models tell tasks apart, in place of the operands'
            shapes. It gets the task's arguments, with handles for the operands.
        flops: Counts a task's operations, from the same arguments.
        block_sizes: As for `Codelet.cuda`.
    """

    def decorate(body: Body) -> Codelet:
        return Codelet(body, name, on, Traits(pure, key, flops), block_sizes)

    return decorate if function is None else decorate(function)
