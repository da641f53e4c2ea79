import pytest
from threadpoolctl import threadpool_info

from hebbkit.core.threads import parallel_map, serial_blas, thread_count


def test_results_keep_their_order_and_calls_can_nest():
    def inner(n):
        return sum(parallel_map(abs, range(n), 2))

    assert parallel_map(inner, range(50), 4) == [n * (n - 1) // 2 for n in range(50)]


def test_an_error_in_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda n: 1 / (n - 30), range(60), 2)


def test_overlapping_holds_on_blas_restore_it():
    before = threadpool_info()
    first, second = serial_blas(), serial_blas()
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
    assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {1}
    second.__exit__(None, None, None)
    assert threadpool_info() == before


def test_the_environment_limits_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count() == 1
