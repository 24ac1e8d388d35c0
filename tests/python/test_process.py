"""Ctrl-C, exit, the garbage collector and fork, each in a process of its own."""

import signal

import pytest

STUCK = """
import os, signal, threading, time
go = threading.Event()

def stuck(v: yoke.InOut):
    go.wait()
    v += 1

def press_ctrl_c():
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
"""


@pytest.mark.parametrize(
    "wait",
    [
        "rt.wait()",
        "task.wait()",
        "task.result()",
        "group.wait()",
        "data.to_numpy()",
        "data.modify().__enter__()",
        "del data; rt.manage(x)",
        "while True: rt.options(after=task).submit(int)",
    ],
)
def test_ctrl_c_ends_a_wait_and_the_tasks_go_on(run_script, wait):
    run_script(f"""{STUCK}
x = np.zeros(1)
with yoke.Runtime(cpus=1, gpus=0) as rt:
    data, group = rt.manage(x), rt.group()
    task = group.submit(stuck, data)
    press_ctrl_c()
    try:
        {wait}
    except KeyboardInterrupt:
        go.set()
    assert go.is_set()
    rt.submit(stuck, rt.manage(x))
assert x[0] == 2
""")


@pytest.mark.parametrize("ending", ["with rt: pass", "with rt: rt.wait()", "rt.wait()"])
def test_ctrl_c_ends_a_program_without_its_remaining_tasks(run_script, ending):
    done = run_script(
        f"""{STUCK}
rt = yoke.Runtime(cpus=1, gpus=0)
for _ in range(20_000):
    rt.submit(time.sleep, 0.05)
press_ctrl_c()
{ending}
""",
        status=-signal.SIGINT,
    )
    assert done.stderr.strip().endswith("KeyboardInterrupt")


def test_repeated_ctrl_c_ends_a_program_whose_body_never_returns(run_script):
    run_script(
        """
        import os, signal, time

        def spin():
            for _ in range(3):
                time.sleep(0.5)
                os.kill(os.getpid(), signal.SIGINT)
                until = time.time() + 0.5
                while time.time() < until:
                    pass
            while True:
                pass

        with yoke.Runtime(cpus=1, gpus=0) as rt:
            rt.submit(spin)
        """,
        status=-signal.SIGINT,
    )


@pytest.mark.parametrize("settings", ["gpus=0", "cpus=1, sim_gpus=1"])
def test_exit_finishes_the_tasks_and_prints_their_failures(run_script, settings):
    done = run_script(f"""
        import threading, time
        rt = yoke.Runtime({settings})
        data = rt.manage(np.zeros(1))

        def slowly(v: yoke.InOut):
            time.sleep(0.01)
            v += 1
            print(int(v[0]))

        def forever():
            while True:
                try:
                    rt.submit(int).wait()
                except yoke.Error:
                    data.to_numpy()

        for _ in range(20):
            rt.submit(slowly, data)
        rt.submit(int, "x")
        threading.Thread(target=forever, daemon=True).start()
    """)
    assert done.stdout.split() == [str(i) for i in range(1, 21)]
    assert "invalid literal" in done.stderr


def test_garbage_is_collected_on_any_thread_and_under_any_lock(run_script):
    run_script("""
        import gc, threading, time
        lock = threading.Lock()
        ended = threading.Semaphore(0)

        def needs_lock(v: yoke.InOut):
            gc.collect()
            with lock:
                v += 1
            ended.release()

        def make_garbage():
            rt = yoke.Runtime(cpus=2, sim_gpus=1)
            data = rt.manage(np.zeros(4))
            cycle = [rt, data.split(2), rt.submit(needs_lock, data), rt.group()]
            guard = rt.create(1).modify()
            cycle += [cycle, guard, guard.__enter__()]

        for collects_here in (True, False) * 4:
            with lock:
                make_garbage()
                if collects_here:
                    gc.collect()
            assert ended.acquire(timeout=60)
        gc.collect()
        deadline = time.time() + 60
        while yoke._lifetime._unclosed:
            assert time.time() < deadline
            time.sleep(0.01)
    """)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing_beside_a_busy_runtime(run_script, method):
    run_script(f"""
        import multiprocessing

        @yoke.codelet
        def add(v: yoke.InOut):
            v += 1

        def in_child(codelet):
            x = np.zeros(1)
            with yoke.Runtime(cpus=1, gpus=0) as own:
                own.submit(codelet, own.manage(x))
            return x[0]

        if __name__ == "__main__":
            with yoke.Runtime(cpus=2, gpus=0) as rt:
                data = rt.manage(np.zeros(1))
                for _ in range(5000):
                    rt.submit(add, data)
                with multiprocessing.get_context("{method}").Pool(2) as pool:
                    assert pool.map(in_child, [add] * 4) == [1] * 4
                assert data.to_numpy()[0] == 5000
    """)


def test_a_child_of_fork_is_refused_its_parents_runtime_and_exits(run_script):
    done = run_script("""
        import os, sys, time
        x = np.zeros(1)
        with yoke.Runtime(cpus=1, gpus=0) as rt:
            data = rt.manage(x)
            task = rt.submit(time.sleep, 0.3)
            if os.fork() == 0:
                calls = rt.wait, task.wait, data.to_numpy, rt.group, lambda: rt.submit(int)
                for call in (*calls, lambda: rt.manage(x), lambda: task.result(600)):
                    try:
                        call()
                    except yoke.Error as error:
                        print("fork" in str(error))
                sys.exit(7)
            assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
    """)
    assert done.stdout.split() == ["True"] * 7


def test_exit_ends_though_a_daemon_thread_outpaces_the_bodies(run_script):
    done = run_script("""
        import contextlib, threading, time
        rt = yoke.Runtime(cpus=1, gpus=0)
        submitted = threading.Event()

        def parent():
            time.sleep(0.1)
            rt.submit(print, "child")

        def forever():
            with contextlib.suppress(yoke.Error):
                while True:
                    rt.submit(time.sleep, 0.01)
                    submitted.set()
                    time.sleep(0.005)

        rt.submit(parent)
        threading.Thread(target=forever, daemon=True).start()
        submitted.wait()
    """)
    assert done.stdout == "child\n"


def test_two_threads_first_pure_submits_survive_a_slow_import(run_script):
    run_script("""
        import builtins, time
        from concurrent.futures import ThreadPoolExecutor
        real_import = builtins.__import__

        def slow_import(*args, **kwargs):
            time.sleep(0.02)
            return real_import(*args, **kwargs)

        @yoke.codelet(pure=True)
        def take(value):
            pass

        with yoke.Runtime(cpus=1, gpus=0) as rt, ThreadPoolExecutor(2) as threads:
            builtins.__import__ = slow_import
            list(threads.map(rt.submit, [take] * 2, [np.float32(1)] * 2))
    """)
