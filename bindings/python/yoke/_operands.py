"""Turns what `submit` is given into the operands and argument words that the library takes."""

import operator
from collections.abc import Iterable
from typing import Any, TypeAlias

from . import _core
from ._codelet import Template, Traits
from ._data import Data, Parts
from ._errors import Error
from ._parameters import Access, Parameters, Role
from ._refinements import Reduction, Refined, Scratch

# The parameter's position, how the body gets it, and then the use of the data.
Operand: TypeAlias = tuple[int, int, _core.Handle, _core.Form, int, _core.Reducer | None]

_AS_ARRAY, _IN_LIST, _AS_HANDLE = range(3)
_ONLY_FOR_OPERANDS = frozenset({Data, Parts, Refined, Scratch})
_READ = Access.READ


def take_operands(
    session: _core.Session, parameters: Parameters, values: list[Any]
) -> list[Operand]:
    """Takes the handles out of `values`, since a task that kept them would put off their drop."""
    operands: list[Operand] = []
    for place, role in parameters.operands:
        given = values[place]
        access, is_handle, is_list = role
        if type(given) is Data and not (is_handle or is_list) and (given._writable or not access):
            operands.append((place, _AS_ARRAY, given._handle, given._form, access, None))
            values[place] = None
        else:
            values[place] = _take(session, parameters.describe(place), place, role, given, operands)
    for place in parameters.arguments:
        if type(values[place]) in _ONLY_FOR_OPERANDS:
            raise TypeError(
                f"{parameters.describe(place)} is given a handle, so annotate it as yoke.In, "
                "yoke.InOut, yoke.Out or yoke.Data, by names that its module has imported"
            )
    return operands


def refuse_handles(values: Iterable[object]) -> None:
    if any(type(value) in _ONLY_FOR_OPERANDS for value in values):
        raise TypeError("only a function or a codelet with annotated operands can take a handle")


def _items(label: str, role: Role, given: object) -> list[object]:
    if not role.is_list:
        return [given]
    if isinstance(given, Refined) and isinstance(given.handles, list):
        return [Refined(data, given.access, given.reduction) for data in given.handles]
    if isinstance(given, Iterable) and not hasattr(given, "dtype"):
        return list(given)
    raise TypeError(f"{label} takes a collection of handles, not {type(given).__name__}")


def _take(
    session: _core.Session, label: str, place: int, role: Role, given: object, into: list[Operand]
) -> object:
    """Returns what the task keeps as the parameter's value."""
    passing = _AS_HANDLE if role.is_handle else _IN_LIST if role.is_list else _AS_ARRAY
    inner = []
    for item in _items(label, role, given):
        data, access, reduction = _resolve(session, label, role, item)
        reducer = reduction.reducer_for(data._form) if reduction else None
        into.append((place, passing, data._handle, data._form, access, reducer))
        if role.is_handle:
            inner.append(data._for_body(writable=access != _READ))
    return inner if role.is_list else inner[0] if inner else None


def _resolve(
    session: _core.Session, label: str, role: Role, item: object
) -> tuple[Data, Access, Reduction | None]:
    data, access, reduction = item, role.access, None
    if isinstance(item, Scratch):
        handle = _core.create(session, item.layout.at(0), not role.is_handle)
        data, access = Data._of_whole(handle, item.layout, writable=True), Access.OVERWRITE
    elif isinstance(item, Refined):
        data, access, reduction = item.handles, item.access, item.reduction
    if not isinstance(data, Data):
        advice = ": pass rt.manage(array)" if hasattr(data, "dtype") else ""
        raise TypeError(f"{label} takes a handle, not {type(data).__name__}{advice}")
    if access != role.access and role.access != Access.MODIFY:
        raise TypeError(f"{label} is yoke.{role}, so it cannot {access.name.lower()}: use InOut")
    if access != _READ and not data._writable:
        raise Error(f"{label} is written, but its data is read-only")
    return data, access, reduction


def words_of(
    parameters: Parameters, values: list[Any], operands: list[Operand]
) -> list[int] | None:
    """Numbers that are equal for two calls only if their arguments are. None if there are none."""
    words = _core.words_of(values, parameters.arguments)
    if words is None:
        return None
    for place, role in parameters.operands:
        if role.is_handle:
            return None
        if role.is_list:
            words.append(sum(operand[0] == place for operand in operands))
    return words


def shortcut_to(
    instance: _core.Codelet, template: Template, forms: dict[int, _core.Form], has_words: bool
) -> _core.Shortcut | None:
    """None if each of the codelet's calls needs more than a look at its operands' types."""
    parameters, (pure, key, flops) = template.parameters, template.traits
    if parameters.positional_count < 0 or key is not None or flops is not None:
        return None
    if any(role.is_list or role.is_handle for _, role in parameters.operands):
        return None
    operands = [(place, forms[place], int(role.access)) for place, role in parameters.operands]
    types = [Data, *_ONLY_FOR_OPERANDS - {Data}]
    return _core.Shortcut(instance, operands, parameters.arguments, pure, has_words, types)


def describe(
    traits: Traits, parameters: Parameters, given: list[Any]
) -> tuple[list[int], float | None]:
    """The results of a codelet's key and flops functions, which see unrefined handles."""
    if traits.key is None and traits.flops is None:
        return [], None
    values = list(given)
    for place, role in parameters.operands:
        if role.is_list and not isinstance(given[place], Refined):
            given[place] = list(given[place])  # An iterator can be read only once.
            values[place] = [_unrefined(item) for item in given[place]]
        else:
            values[place] = _unrefined(given[place])
    key = () if traits.key is None else parameters.by_position(traits.key)(*values)
    flops = None if traits.flops is None else float(parameters.by_position(traits.flops)(*values))
    return list(map(operator.index, key if isinstance(key, Iterable) else [key])), flops


def _unrefined(item: object) -> object:
    return item.handles if isinstance(item, Refined) else item
