"""Futures, exceptions, and waits that let other threads run."""

import asyncio
import concurrent.futures
import gc
import threading
import time
import traceback
import weakref

import numpy as np
import pytest

import yoke


@yoke.codelet(on="any")
def add(v: yoke.InOut):
    v += 1


def divide(v: yoke.InOut):
    return 1 // 0


def test_tasks_are_futures(rt):
    go, called = threading.Event(), threading.Event()
    slow, quick = rt.submit(go.wait, 60), rt.submit(abs, -2)
    slow.add_done_callback(lambda task: task.result() and called.set())
    assert next(concurrent.futures.as_completed([slow, quick])) is quick
    with pytest.raises(TimeoutError):
        slow.result(timeout=0.01)
    assert not slow.done()
    assert not slow.cancel()
    go.set()
    assert concurrent.futures.wait([slow, quick]).done == {slow, quick}
    assert (slow.result(), quick.result(), quick.exception()) == (True, 2, None)
    assert called.wait(60)


def test_await_hands_the_array_back(any_rt):
    x = np.zeros(4)
    data = any_rt.manage(x)

    async def main():
        await asyncio.gather(*(any_rt.submit(add, part) for part in data.split(2)))
        return x.tolist()

    assert asyncio.run(main()) == [1] * 4


def test_await_leaves_the_loop_free_and_raises(rt):
    go = threading.Event()

    async def main():
        asyncio.get_running_loop().call_soon(go.set)
        assert await rt.submit(go.wait, 60)
        await rt.submit(int, "x")

    with pytest.raises(ValueError, match="invalid literal"):
        asyncio.run(main())


def test_an_exception_reaches_each_wait_with_its_traceback(rt):
    data = rt.create(2)
    failed, later = rt.submit(divide, yoke.overwrite(data)), rt.submit(add, data)
    for wait in (failed.wait, failed.result, rt.wait):
        with pytest.raises(ZeroDivisionError) as caught:
            wait()
        text = "".join(traceback.format_exception(caught.value))
        assert "return 1 // 0" in text
        assert (
            text.count('yoke: a task of codelet "divide"') + text.count('yoke: codelet "div') == 1
        )
    assert later.exception().code == yoke.ErrorCode.CANCELLED
    with pytest.raises(yoke.Error) as loss:
        data.to_numpy()
    assert loss.value.code == yoke.ErrorCode.DATA_LOST
    assert "ZeroDivisionError" in str(loss.value)


class CodedError(Exception):
    def __init__(self, *, number):
        super().__init__(f"number {number}")
        self.number = number


@pytest.mark.parametrize(
    "exception",
    [
        CodedError(number=3),
        FileNotFoundError(2, "gone", "a.txt"),
        SystemExit(4),
        KeyError("\udc80"),
    ],
)
def test_an_exception_keeps_its_type_and_fields(rt, exception):
    def fail():
        raise exception

    raised = rt.submit(fail).exception()
    assert (type(raised), str(raised)) == (type(exception), str(exception))
    assert vars(exception).items() <= vars(raised).items()


def test_a_caught_failure_does_not_keep_the_waiters_variables(rt):
    def catch():
        large = np.ones(1)
        task = rt.submit(int, "x")
        with pytest.raises(ValueError, match="invalid literal"):
            task.wait()
        return weakref.ref(large)

    alive = catch()
    gc.collect()
    assert alive() is None


def test_closing_raises_what_nothing_else_has():
    rt = yoke.Runtime(cpus=1, gpus=0)
    assert rt.submit(int, "seen").exception() is not None
    concurrent.futures.wait([rt.submit(int, "first")])
    rt.submit(int, "second")
    with pytest.raises(ValueError, match="first") as caught:
        rt.close()
    assert "second" in caught.value.__notes__[-1]
    rt.close()


def test_a_failure_does_not_replace_the_programs_own_exception():
    def fail_twice():
        with yoke.Runtime(cpus=1, gpus=0) as rt:
            rt.submit(int, "x")
            raise KeyError

    with pytest.raises(KeyError) as caught:
        fail_twice()
    assert "invalid literal" in caught.value.__notes__[0]


def test_bodies_that_release_the_gil_overlap(rt):
    both = threading.Barrier(2)
    tasks = [rt.submit(both.wait, 60) for _ in range(2)]
    assert sorted(task.result() for task in tasks) == [0, 1]


def test_many_threads_share_a_runtime(any_rt):
    def count(_):
        x = np.zeros(2)
        data = any_rt.manage(x)
        for _ in range(50):
            any_rt.submit(add, data)
            last = any_rt.submit(add, data[:1])
        last.wait()
        return data.to_numpy().tolist()

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, range(12))) == [[100, 50]] * 12


def test_await_ends_even_for_stop_iteration(rt):
    async def main():
        await rt.submit(next, iter(()))

    with pytest.raises(RuntimeError, match="StopIteration"):
        asyncio.run(main())


def test_a_failure_that_has_been_raised_lets_go_of_its_operands(rt):
    x = np.ones(1)
    alive = weakref.ref(x)
    task = rt.submit(divide, rt.manage(x))
    del x
    assert isinstance(task.exception(), ZeroDivisionError)
    gc.collect()
    rt.submit(int).wait()
    assert alive() is None


@pytest.mark.parametrize("who", ["body", "callback", "thread"])
def test_others_get_the_gil_while_the_program_keeps_submitting(rt, who):
    has_begun, has_ended, may_end = threading.Event(), threading.Event(), threading.Event()

    def let_go_often(*_):
        has_begun.set()
        for _ in range(10):
            time.sleep(0)
        has_ended.set()

    @yoke.codelet
    def never(v: yoke.Out):
        pass

    if who == "body":
        rt.submit(let_go_often)
    elif who == "callback":
        rt.submit(may_end.wait).add_done_callback(let_go_often)
        may_end.set()
    else:
        threading.Thread(target=let_go_often).start()
    has_begun.wait()
    data = rt.create(1)
    with rt.group() as cancelled:
        cancelled.cancel()
        for _ in range(300_000):
            if has_ended.is_set():
                break
            cancelled.submit(never, data)
        assert has_ended.is_set()
