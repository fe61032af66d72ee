"""The thread pool of the scheduler."""

import random
import threading

import pytest

from geomcli.pipeline.thread_pool import ThreadPool


@pytest.mark.parametrize("seed", range(20))
def test_function_may_wait_for_earlier_ones(seed):
    generator = random.Random(seed)
    pool, futures, expected = ThreadPool(generator.randint(1, 4)), [], []

    def add_results(dependencies):
        assert len(pool.threads) <= pool.max_thread_count
        return 1 + sum(future.wait_for_result() for future in dependencies)

    for count in range(40):
        indexes = generator.sample(range(count), min(count, generator.randint(0, 3)))
        futures.append(pool.submit(add_results, [futures[index] for index in indexes]))
        expected.append(1 + sum(expected[index] for index in indexes))
        if generator.random() < 0.2:  # The threads exit when they are idle, and must start again.
            futures[-1].wait_for_result()
    assert [future.wait_for_result() for future in futures] == expected


def test_functions_run_in_parallel():
    pool, barrier = ThreadPool(3), threading.Barrier(3, timeout=60)
    futures = [pool.submit(barrier.wait) for _ in range(3)]
    assert {future.wait_for_result() for future in futures} == {0, 1, 2}


def test_exception_is_raised_in_the_waiting_thread():
    pool = ThreadPool(1)
    failing, passing = pool.submit(int, "x"), pool.submit(int, "1")
    with pytest.raises(ValueError, match="'x'"):
        failing.wait_for_result()
    assert passing.wait_for_result() == 1


def test_shutdown_waits_for_running_functions_and_drops_the_others():
    pool, started, released = ThreadPool(1), threading.Event(), threading.Event()
    running = pool.submit(lambda: started.set() or released.wait())
    queued = pool.submit(int)
    started.wait()
    threading.Timer(0.5, released.set).start()
    pool.shut_down()
    assert (running.finished.is_set(), queued.finished.is_set()) == (True, False)
