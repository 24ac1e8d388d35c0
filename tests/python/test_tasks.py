"""Codelets' parameters, access modes, groups and subtasks."""

from __future__ import annotations

import functools
import threading

import numpy as np
import pytest

import yoke


@yoke.codelet(on="any")
def add(v: yoke.InOut, amount=1):
    v += amount


@yoke.codelet(on="any")
def add_sum(v: yoke.In, total: yoke.InOut):
    total += v.sum()


def test_arguments_are_bound_as_in_a_call(rt):
    def anything(a, v: yoke.In, b=2, *more: yoke.In, c, d: Undefined = 4, **rest):  # noqa: F821
        return a, v.sum(), b, [x.sum() for x in more], c, d, rest

    one, two = rt.manage(np.ones(1)), rt.manage(np.ones(2))
    thing = object()
    for work in (anything, yoke.codelet(anything)):
        assert rt.submit(work, thing, v=one, c=3).result() == (thing, 1, 2, [], 3, 4, {})
        given = rt.submit(work, 0, one, 5, two, one, c=6, work=7).result()
        assert given == (0, 1, 5, [2, 1], 6, 4, {"work": 7})


def test_any_callable_is_a_task(rt):
    class Scaler:
        factor = 3

        def scale(self, v: yoke.InOut):
            v *= self.factor

    x = np.ones(1)
    rt.submit(Scaler().scale, rt.manage(x)).wait()
    assert x[0] == 3
    assert rt.submit(functools.partial(int, base=2), "101").result() == 5
    assert [rt.submit(lambda i=i: i).result() for i in range(3)] == [0, 1, 2]


def test_misuse_is_explained(rt):
    data = rt.manage(np.ones(2))

    async def coroutine():
        pass

    for reason, call in {
        "pass rt.manage": lambda: rt.submit(add, np.ones(2)),
        "parameter amount of add is given a handle": lambda: rt.submit(add, data, data),
        "add: missing": lambda: rt.submit(add),
        "annotated operands": lambda: rt.submit(print, data),
        "cannot commute": lambda: rt.submit(add_sum, yoke.commute(data), data),
        "does not run it": lambda: rt.submit(coroutine),
        "the same parameters": lambda: add.cuda(lambda v, amount: None),
        "not an array": lambda: np.sum(data),
        "init and a combine": lambda: rt.submit(add, yoke.reduce(rt.create(2, "c16"), yoke.sum)),
    }.items():
        with pytest.raises(TypeError, match=reason):
            call()
    with pytest.raises(yoke.Error) as refusal:
        rt.submit(add, rt.create(2))
    assert refusal.value.code == yoke.ErrorCode.DATA_UNWRITTEN


def test_lists_of_operands_may_differ_in_type(any_rt):
    @yoke.codelet(on="any", pure=True)
    def spread(sources: list[yoke.In], targets: list[yoke.InOut]):
        for source, target in zip(sources, targets, strict=True):
            target[...] = source

    x, y = np.arange(6.0), np.zeros(6)
    pair = [np.zeros(3, "f4"), np.zeros(3, "c16")]
    halves = any_rt.manage(x).split(2)
    any_rt.submit(spread, halves, yoke.overwrite(any_rt.manage(y).split(2)))
    any_rt.submit(spread, halves, map(any_rt.manage, pair))
    any_rt.submit(spread, [], [])
    any_rt.wait()
    assert y.tolist() == np.concatenate(pair).tolist() == x.tolist()


def test_commuting_and_scratch(any_rt):
    @yoke.codelet(on="any")
    def through(v: yoke.InOut, room: yoke.Out, amount):
        room[...] = amount
        v += room.sum()

    x = np.zeros(1)
    data = any_rt.manage(x)
    for i in range(10):
        any_rt.submit(through, yoke.commute(data), yoke.scratch((2, 3), "i4"), i)
    any_rt.wait()
    assert x[0] == 6 * 45


@pytest.mark.parametrize("reproducible", [False, True])
@pytest.mark.parametrize("dtype", ["f4", "i8", "u2"])
def test_sums(any_rt, reproducible, dtype):
    @yoke.codelet(on="any")
    def count(v: yoke.InOut):
        v += 1

    total = np.full((2, 3), 100, dtype)
    data, fresh = any_rt.manage(total), any_rt.create((), dtype)
    for _ in range(20):
        any_rt.submit(count, yoke.reduce(data, yoke.sum, reproducible=reproducible))
        any_rt.submit(count, yoke.reduce(yoke.overwrite(fresh), yoke.sum))
    any_rt.wait()
    assert (total == 120).all()
    assert fresh.to_numpy() == 20


def test_a_reduction_by_codelets(any_rt):
    @yoke.codelet(on="any")
    def one(into: yoke.Out):
        into[...] = 1

    @yoke.codelet(on="any")
    def multiply(into: yoke.InOut, other: yoke.In):
        into *= other

    product = np.ones((2, 2), "c16", order="F")
    data, factor = any_rt.manage(product), any_rt.manage(np.array([[1j, 2], [1, -1]]))
    for _ in range(5):
        any_rt.submit(multiply, yoke.reduce(data, one, multiply), factor)
    any_rt.wait()
    assert product.tolist() == [[1j, 32], [1, -1]]


def test_a_pure_codelet_sees_each_change_of_its_arguments(any_rt):
    step = yoke.codelet(on="any", pure=True)(add.__wrapped__)
    x = np.zeros(64)
    data = any_rt.manage(x)
    amounts = ([1] * 700 + [0.5] * 700 + [np.float32(2), True, np.array(3.0)[()]]) * 2
    for amount in amounts:
        any_rt.submit(step, data, amount)
    any_rt.wait()
    assert (x == sum(map(float, amounts))).all()


def test_guards_take_their_turn(any_rt):
    data = any_rt.create(3)
    with data.modify() as v:
        task = any_rt.submit(add, data)
        v[...] = 1
        assert data.try_read() is None
        with pytest.raises(yoke.Error) as refusal:
            task.wait()
        assert refusal.value.code == yoke.ErrorCode.DEADLOCK
    with data.read() as v:
        assert v.tolist() == [2, 2, 2]
        assert not v.flags.writeable
    with data.try_read() as v:
        assert v[0] == 2


def test_options(rt):
    go = threading.Event()
    first = rt.submit(go.wait, 60)
    second = rt.options(after=first, priority=1).submit(first.done)
    go.set()
    assert second.result() is True
    with pytest.raises(yoke.Error) as refusal:
        rt.options(on="gpu").submit(add, rt.manage(np.ones(1)))
    assert refusal.value.code == yoke.ErrorCode.NO_WORKER


def test_children_take_their_parents_place(rt):
    def merge(v: yoke.InOut):
        v.sort(kind="stable")

    def sort(data: yoke.Data):
        if data.size > 16:
            for half in data.split(2):
                rt.submit(sort, half)
        rt.submit(merge, data)

    x = np.random.default_rng(0).random(500)
    expected = np.sort(x) + 1
    data = rt.manage(x)
    rt.submit(sort, data)
    rt.submit(add, data).wait()
    np.testing.assert_array_equal(x, expected)


def test_a_read_only_handle_stays_so(rt):
    def parent(data: yoke.ReadOnlyData):
        rt.submit(add, data[:1])

    with pytest.raises(yoke.Error, match="read-only"):
        rt.submit(parent, rt.manage(np.ones(2))).wait()


def test_fork_and_join(rt):
    def fibonacci(n):
        if n < 2:
            return n
        with rt.group() as group:
            tasks = [group.submit(fibonacci, n - step) for step in (1, 2)]
        return sum(task.result() for task in tasks)

    assert rt.submit(fibonacci, 12).result() == 144


def test_a_group_that_ends_by_an_exception_cancels_its_tasks(rt):
    x, gate = np.zeros(1), rt.manage(np.zeros(1))

    def abandon():
        with rt.group() as group, gate.modify():
            tasks.append(group.submit(add_sum, gate, rt.manage(x)))
            group.cancel()
            raise KeyError

    tasks = []
    with pytest.raises(KeyError):
        abandon()
    assert tasks[0].exception().code == yoke.ErrorCode.CANCELLED


def test_more_tasks_than_the_window_holds(rt):
    x = np.zeros(1)
    data = rt.manage(x)
    for _ in range(40_000):
        rt.submit(add, data)
    rt.wait()
    assert x[0] == 40_000


def test_workers_keep_their_thread_state():
    local = threading.local()
    with yoke.Runtime(cpus=2, gpus=0, on_worker_start=lambda w: setattr(local, "own", w)) as rt:
        assert rt.submit(lambda: local.own == yoke.this_worker()).result()
    assert yoke.this_worker() is None
    with pytest.raises(yoke.Error, match="closed"):
        rt.submit(print)


@pytest.mark.parametrize("pure", [False, True])
def test_a_call_is_checked_however_many_like_it_came_before(rt, pure):
    @yoke.codelet(pure=pure)
    def add(v: yoke.InOut, amount=1):
        v += np.sum(amount, dtype=v.dtype)

    x, narrow, fixed = np.zeros(4), np.zeros((2, 2), "i2"), np.zeros(4)
    fixed.flags.writeable = False
    data, other, read_only = map(rt.manage, (x, narrow, fixed))
    refused = [
        ((read_only, 1), yoke.Error, "read-only"),
        ((data, data), TypeError, "is given a handle"),
        ((data, yoke.overwrite(data)), TypeError, "is given a handle"),
        ((x, 1), TypeError, "takes a handle"),
        ((data, 1, 1), TypeError, "too many"),
    ]
    for arguments, error, text in refused:
        rt.submit(add, data, 1)
        with pytest.raises(error, match=text):
            rt.submit(add, *arguments)
    for arguments in [(other, 2), (data,), (data, [1, 2]), (yoke.commute(data), 4), (data, 0.5)]:
        rt.submit(add, data, 1)
        rt.submit(add, *arguments)
        rt.submit(add, *arguments)
    rt.wait()
    assert (x == 10 + 2 * (1 + 3 + 4 + 0.5)).all()
    assert (narrow == 4).all()


def test_only_equal_numbers_of_one_type_count_as_the_same_argument():
    def words(value):
        return yoke._core.words_of([value], [0])

    plain = [None, False, True, 0, 1, -1, 2**63 - 1, 0.0, -0.0, 1.0, np.True_, np.int8(1)]
    plain += [np.int8(-1), np.float32(1), np.float64(1), np.complex64(1), np.complex64(1j)]
    assert len({tuple(words(value)) for value in plain}) == len(plain)
    assert words(float("1.5")) == words(1.5)
    for other in (2**63, 1j, "1", [1], np.ones(1), np.complex128(1), np.timedelta64(1, "s")):
        assert words(other) is None
