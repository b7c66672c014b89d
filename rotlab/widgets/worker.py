"""A background thread for a widget's slow work, so that the kernel stays free to answer the page."""

import contextvars
import threading
from collections.abc import Callable, Hashable

from ..kernels.threads import one_blas_thread


class Worker:
    """Runs jobs one at a time, oldest first. A job that still waits gives way to a newer one with its key.

    The thread lives only while there is work. A job's exception goes to `on_error`.
    """

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self._on_error = on_error
        self._waiting: dict[Hashable, tuple[contextvars.Context, Callable[[], object]]] = {}
        self._changed = threading.Condition()
        self._is_running = False
        self._is_closed = False
        self._key: Hashable = None
        self._is_cancelled = False

    def submit(self, key: Hashable, job: Callable[[], object], *, delay: float = 0) -> None:
        """Queue `job` in place of any waiting job with this key. A running one with it becomes stale.

        With a `delay` in seconds, the job runs only if nothing replaces it for that long.
        """
        with self._changed:
            if self._is_closed:
                return
            self.cancel(key)
            # The kernel addresses a widget's messages by context variables, which new threads lack.
            self._waiting[key] = contextvars.copy_context(), lambda: self.pause(delay) and job()
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._run, name="rotlab-widget", daemon=True).start()

    def cancel(self, key: Hashable) -> None:
        """Drop the waiting job with this key, and make a running one stale."""
        with self._changed:
            self._waiting.pop(key, None)
            self._is_cancelled |= key == self._key
            self._changed.notify_all()

    @property
    def is_stale(self) -> bool:
        """Whether the running job has been replaced or cancelled. Long jobs check this and return."""
        return self._is_cancelled or self._is_closed

    def pause(self, seconds: float) -> bool:
        """For the running job: sleep, waking early if it becomes stale, and say whether to go on."""
        with self._changed:
            return not self._changed.wait_for(lambda: self.is_stale, seconds)

    def wait(self, timeout: float | None = None) -> bool:
        """Wait until no work is left or `timeout` seconds pass, and say whether none is left."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._is_running, timeout)

    def close(self) -> None:
        """Drop the waiting jobs and take no more."""
        with self._changed:
            self._is_closed = True
            self._waiting.clear()
            self._changed.notify_all()

    def _run(self) -> None:
        while True:
            with self._changed:
                if not self._waiting:
                    self._is_running = False
                    self._changed.notify_all()
                    return
                self._key, self._is_cancelled = next(iter(self._waiting)), False
                context, job = self._waiting.pop(self._key)
            context.run(self._attempt, job)

    def _attempt(self, job: Callable[[], object]) -> None:
        try:
            with one_blas_thread():
                job()
        except Exception as error:
            if not self._is_closed:
                self._on_error(error)
