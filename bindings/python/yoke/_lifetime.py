"""Closes each runtime once: when asked, when it is garbage, or when Python exits."""

import _thread
import atexit
import os
import sys
import threading
import traceback
import warnings

from . import _core
from ._errors import Error
from ._gpu import free_cached_temporaries

_MOST_NOTES = 20


class _Closer:
    """Shuts one session down. It outlives the runtime's Python objects until it has."""

    def __init__(self, session: _core.Session) -> None:
        self.session = session
        self.is_open = True
        self._lock = threading.Lock()
        _unclosed.add(self)

    def close(self, interrupted: bool) -> None:
        if self not in _unclosed:
            return
        try:
            if interrupted:
                self.session.interrupt()
            self.session.finish_tasks()
        except Error:
            raise
        except BaseException as interruption:  # From a signal handler.
            if interrupted:
                raise
            self.session.interrupt()
            self.session.finish_tasks()
            _note_failures(interruption, self._shut_down())
            raise
        if failures := self._shut_down():
            _note_failures(failures[0], failures[1:])
            raise failures[0]

    def close_and_print(self, interrupted: bool = False) -> None:
        try:
            self.close(interrupted)
        except BaseException:
            print("yoke: while closing a runtime that the program left open:", file=sys.stderr)
            traceback.print_exc()

    def _shut_down(self) -> list[BaseException]:
        """Returns the failures that the program has not had."""
        failures: list[BaseException] = []
        with self._lock:
            self.is_open = False
            while len(failures) <= _MOST_NOTES:  # The library prints the rest.
                try:
                    self.session.raise_new_failure()
                    break
                except BaseException as failure:
                    failures.append(failure)
            has_gpus = self.session.gpus() > 0  # After a fault it has none, and CUDA's calls fail.
            self.session.shut_down()
            _unclosed.discard(self)
        _core.release_dropped()
        if has_gpus:
            free_cached_temporaries()
        return failures


def _note_failures(exception: BaseException, failures: list[BaseException]) -> None:
    for failure in failures:
        text = "".join(traceback.format_exception_only(failure)).strip()
        exception.add_note(f"yoke: a task failed too, with {text}")


_unclosed: set[_Closer] = set()
_exiting = threading.Event()
os.register_at_fork(after_in_child=_unclosed.clear)  # A child has none of their threads.


@atexit.register
def _close_all() -> None:
    interrupted = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)
    _exiting.set()
    for closer in list(_unclosed):
        closer.close_and_print(interrupted and not hasattr(sys, "ps1"))
    _core.note_exit()


def _is_called_by_a_task() -> bool:
    return any(closer.session.is_inside() for closer in _unclosed.copy())


class Lifetime:
    """A session, which is closed at the latest when nothing can submit to it any more."""

    def __init__(self, config: _core.Config) -> None:
        if _exiting.is_set():
            raise Error("a runtime cannot start while Python exits")
        self.session = _core.Session(config)
        self._closer = _Closer(self.session)

    def __del__(self) -> None:
        closer = vars(self).get("_closer")
        if closer is None or not closer.is_open or closer not in _unclosed or _exiting.is_set():
            return
        # This thread may hold a lock that the tasks need, or be one of their workers.
        _thread.start_new_thread(closer.close_and_print, ())
        warnings.warn("a yoke.Runtime was not closed", ResourceWarning, stacklevel=2)

    @property
    def is_open(self) -> bool:
        return self._closer.is_open

    def open_session(self) -> _core.Session:
        # At exit, a daemon thread that went on submitting would keep the tasks from ever ending.
        if not self._closer.is_open or (_exiting.is_set() and not _is_called_by_a_task()):
            raise Error("the runtime has been closed")
        return self.session

    def close(self, pending: BaseException | None = None) -> None:
        """`pending` is an exception on its way already, which no task's failure may replace."""
        try:
            self._closer.close(interrupted=isinstance(pending, KeyboardInterrupt))
        except BaseException as failure:
            if pending is None or self.is_open:
                raise
            _note_failures(pending, [failure])
