"""A thread pool. `concurrent.futures` imports `logging`, which takes 5% of the time of a small book."""

import threading
from collections import deque
from collections.abc import Callable
from functools import partial


class Future[T]:
    value: T

    def __init__(self, function: Callable[[], T]) -> None:
        self.function = function
        self.finished = threading.Event()
        self.error: BaseException | None = None

    def run_function(self) -> None:
        try:
            self.value = self.function()
        except BaseException as error:
            self.error = error
        del self.function  # Its arguments may be futures, whose values would stay in memory.
        self.finished.set()

    def wait_for_result(self) -> T:
        self.finished.wait()
        if self.error is not None:
            raise self.error
        return self.value


class ThreadPool:
    """Starts functions in the order of their submission, so one may wait for an earlier one."""

    def __init__(self, max_thread_count: int) -> None:
        self.max_thread_count = max_thread_count
        self.lock = threading.Lock()
        self.queue: deque[Callable[[], None]] = deque()
        self.threads: set[threading.Thread] = set()

    def submit[T](self, function: Callable[..., T], *arguments: object) -> Future[T]:
        future = Future(partial(function, *arguments))
        with self.lock:
            self.queue.append(future.run_function)
            if len(self.threads) < self.max_thread_count:
                thread = threading.Thread(target=self.drain_queue)
                self.threads.add(thread)
                try:
                    thread.start()
                except RuntimeError:  # There is no memory for a thread's stack.
                    raise MemoryError from None
        return future

    def drain_queue(self) -> None:
        while True:
            with self.lock:
                if not self.queue:
                    self.threads.remove(threading.current_thread())
                    return
                function = self.queue.popleft()
            function()

    def shut_down(self) -> None:
        """Drop the functions that have not started, and wait for the others."""
        with self.lock:
            self.queue.clear()
            started = [thread for thread in self.threads if thread.is_alive()]
        for thread in started:
            thread.join()
