import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import zipfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
import pytest

from scrapy_forager.crawling import pool_worker
from scrapy_forager.crawling.pool import ProcessPool, WorkerError
from support import pooled

PATIENCE = 60
PID = (os.getpid,)
SCRIPT = """
import os, signal, sys
from scrapy_forager.crawling.pool import ProcessPool
from support import pooled
pool = ProcessPool(pooled.call, 1)
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.fixture
def new_pool():
    with ExitStack() as pools:
        yield lambda processes=1, **limits: pools.enter_context(
            closing(ProcessPool(pooled.call, processes, **limits))
        )


@pytest.fixture
def start_script(tmp_path):
    scripts = []

    def start(text):
        (tmp_path / "script.py").write_text(text)
        command = [sys.executable, "script.py"]
        scripts.append(
            subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, start_new_session=True)
        )
        return scripts[-1]

    yield start
    for script in scripts:
        with script:
            script.kill()


def run(pool, job, size=1):
    return pool.submit(job, size).result(PATIENCE)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def pid_in(path):
    until(path.exists)
    return int(path.read_text())


def is_dead(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def test_workers_start_only_for_jobs_that_wait(new_pool, tmp_path):
    before = set(psutil.Process().children())
    pool = new_pool(2)
    assert set(psutil.Process().children()) == before
    assert len({run(pool, PID) for _ in range(20)} - {os.getpid()}) == 1

    for name in "abc":
        last = pool.submit((pooled.hold, tmp_path / name), 1)

    assert pid_in(tmp_path / "a") != pid_in(tmp_path / "b")
    assert not last.running()
    assert len(set(psutil.Process().children()) - before) == 2


def test_pickling_is_off_the_callers_thread(new_pool):
    class ThreadId:
        def __reduce__(self):
            return int, (threading.get_ident(),)

    assert run(new_pool(), (int, ThreadId())) != threading.get_ident()


def test_values_larger_than_a_pipe_pass(new_pool):
    pool, lengths = new_pool(), (10**6, 10**6, 200_000, 10**6, 1)
    futures = [pool.submit((bytes.upper, b"a\r\n" * length), 1) for length in lengths]

    assert [future.result(PATIENCE) for future in futures] == [b"A\r\n" * length for length in lengths]


ERRORS = {
    "an exception": ((int, "x"), ValueError, "invalid literal"),
    "one that looks like a broken pipe": ((pickle.loads, b""), EOFError, "Ran out of input"),
    "one that cannot be loaded": ((pooled.fuss,), RuntimeError, "FussyError: ab"),
    "a job that cannot be pickled": ((id, threading.Lock()), TypeError, "cannot pickle"),
    "a job that cannot be loaded": ((id, pooled.FussyError("a", "b")), TypeError, "second"),
    "a result that cannot be pickled": ((threading.Semaphore,), TypeError, "cannot pickle"),
    "a result that cannot be loaded": ((pooled.FussyError, "a", "b"), TypeError, "second"),
}


@pytest.mark.parametrize(("job", "kind", "message"), ERRORS.values(), ids=ERRORS)
def test_an_error_comes_back_and_the_worker_lives(new_pool, job, kind, message):
    pool = new_pool()
    worker = run(pool, PID)

    with pytest.raises(kind, match=message):
        run(pool, job)
    assert run(pool, PID) == worker


def test_printing_does_no_harm(new_pool, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('one\\ntwo', end='', flush=True)")
    monkeypatch.syspath_prepend(tmp_path)
    pool = new_pool()

    assert run(pool, (pooled.chatter,)) == "said"
    assert run(pool, PID) != os.getpid()


LOSSES = {
    "killed": (signal.SIGKILL, 120, "died, with exit status -9"),
    "stuck in C": (0, 2, "ran out of time, after 2 seconds"),
    "stopped": (signal.SIGSTOP, 2, "ran out of time"),
}


@pytest.mark.parametrize(("sent", "timeout", "message"), LOSSES.values(), ids=LOSSES)
def test_a_lost_worker_costs_one_job(new_pool, tmp_path, sent, timeout, message):
    pool = new_pool(timeout=timeout)
    lost, following = pool.submit((pooled.hang_in_c, tmp_path / "pid"), 1), pool.submit(PID, 1)
    os.kill(worker := pid_in(tmp_path / "pid"), sent)

    with pytest.raises(WorkerError, match=message):
        lost.result(PATIENCE)
    assert following.result(PATIENCE) not in (worker, os.getpid())
    assert not psutil.pid_exists(worker)


def test_a_worker_that_dies_while_idle_costs_no_job(new_pool):
    pool = new_pool()
    for _ in range(5):
        worker = run(pool, PID)
        assert worker != os.getpid()
        os.kill(worker, signal.SIGKILL)


# The sizes of jobs in their order, and how many of them start at once under a bound of 100.
SIZES = {
    "up to the bound": ((50, 50, 1), 2),
    "over the bound": ((50, 51), 1),
    "a huge job runs alone": ((500, 0), 1),
    "a small job does not overtake a huge one": ((1, 500, 1), 1),
}


@pytest.mark.parametrize(("sizes", "together"), SIZES.values(), ids=SIZES)
def test_the_bytes_in_hand_are_bounded(new_pool, tmp_path, sizes, together):
    pool = new_pool(3, max_bytes=100)
    paths = [tmp_path / str(n) for n in range(len(sizes))]
    futures = [pool.submit((pooled.hold, path), size) for path, size in zip(paths, sizes, strict=True)]

    until(lambda: all(path.exists() for path in paths[:together]))
    assert sum(future.running() for future in futures) == together
    for path, future in zip(paths, futures, strict=True):
        worker = pid_in(path)
        path.unlink()
        assert future.result(PATIENCE) == worker


def test_a_worker_is_retired_after_a_huge_job(new_pool):
    pool = new_pool(max_bytes=100)

    assert psutil.pid_exists(run(pool, PID, 100))
    assert not psutil.pid_exists(run(pool, PID, 101))


def test_a_cancelled_job_is_skipped(new_pool, tmp_path):
    pool = new_pool()
    pool.submit((pooled.hold, tmp_path / "first"), 1)
    assert pool.submit((pooled.announce, tmp_path / "second"), 1).cancel()
    worker = pid_in(tmp_path / "first")
    (tmp_path / "first").unlink()

    assert run(pool, PID) == worker
    assert not (tmp_path / "second").exists()


@linux_only
def test_a_worker_goes_on_while_its_thread_is_held_up(new_pool, tmp_path):
    pool, went_on = new_pool(), threading.Event()
    first = pool.submit((pooled.hold, tmp_path / "first"), 1)
    first.add_done_callback(lambda _: went_on.wait(PATIENCE))
    second = pool.submit((pooled.announce, tmp_path / "second"), 1)
    worker = pid_in(tmp_path / "first")
    (tmp_path / "first").unlink()

    assert pid_in(tmp_path / "second") == worker
    assert second.cancel()
    went_on.set()
    assert run(pool, (abs, -1)) == 1


def test_no_processes_means_one_thread(new_pool, caplog):
    pool = new_pool(0)
    futures = [pool.submit((threading.current_thread,), 1) for _ in range(10)]

    (thread,) = {future.result(PATIENCE) for future in futures}
    assert thread is not threading.current_thread()
    assert not caplog.records


NO_PYTHON = {
    "a frozen application": ("frozen", True),
    "no executable": ("executable", None),
    "a missing executable": ("executable", "/no/such/python"),
    "an executable that is not Python": ("executable", "false"),
}


@pytest.mark.parametrize(("name", "value"), NO_PYTHON.values(), ids=NO_PYTHON)
def test_jobs_run_here_if_no_worker_starts(new_pool, monkeypatch, caplog, name, value):
    monkeypatch.setattr(sys, name, value, raising=False)
    pool = new_pool(3)
    futures = [pool.submit(PID, 1) for _ in range(10)]

    assert {future.result(PATIENCE) for future in futures} == {os.getpid()}
    assert len({run(pool, (threading.get_ident,)) for _ in range(10)}) == 1
    assert [record.levelname for record in caplog.records] == ["WARNING"]


def test_the_workers_that_did_start_are_kept(new_pool, monkeypatch, tmp_path):
    pool = new_pool(2)
    pool.submit((pooled.hold, tmp_path / "pid"), 1)
    worker = pid_in(tmp_path / "pid")
    monkeypatch.setattr(sys, "executable", "false")

    assert run(pool, PID) == os.getpid()
    (tmp_path / "pid").unlink()
    assert run(pool, PID) == worker


def test_closing_ends_the_workers_and_fails_the_jobs(new_pool, tmp_path):
    pool = new_pool()
    futures = [pool.submit((pooled.hang_in_c, tmp_path / "pid"), 1), pool.submit(PID, 1)]
    worker = pid_in(tmp_path / "pid")

    pool.close()

    assert not psutil.pid_exists(worker)
    for future in [*futures, pool.submit(PID, 1)]:
        with pytest.raises(WorkerError, match="closed"):
            future.result(0)


def test_the_cpu_of_workers_is_counted(new_pool):
    pool, before = new_pool(), os.times()
    run(pool, (pooled.burn, 0.3))
    pool.close()

    after = os.times()
    assert after.children_user + after.children_system - before.children_user - before.children_system > 0.25


@linux_only
def test_a_worker_has_no_scrapy_and_no_blas_threads(new_pool):
    assert run(new_pool(), (pooled.surroundings,)) == (set(), 2)  # the second thread is its timer


@linux_only
def test_a_stuck_worker_dies_with_a_killed_parent(start_script, tmp_path):
    script = start_script(SCRIPT + "pool.submit((pooled.hang_in_c, 'pid'), 1).result()")
    worker = pid_in(tmp_path / "pid")

    script.kill()

    until(lambda: is_dead(worker))


def test_a_stuck_worker_that_nobody_kills_ends_itself(tmp_path):
    job = pickle.dumps((pooled.hang_in_c, 0.5, pickle.dumps(tmp_path / "pid")))
    command = [sys.executable, "-P", "-m", pool_worker.__name__]

    assert subprocess.run(command, input=job, timeout=PATIENCE, check=False).returncode == 1
    assert (tmp_path / "pid").exists()


def test_signals_that_stop_a_crawl_let_the_job_finish(start_script, tmp_path):
    script = start_script(
        SCRIPT
        + "signal.signal(signal.SIGINT, lambda *_: None)\n"
        + "print(pool.submit((pooled.hold, 'pid'), 1).result())"
    )
    worker = pid_in(tmp_path / "pid")

    os.killpg(script.pid, signal.SIGINT)
    os.kill(worker, signal.SIGTERM)
    (tmp_path / "pid").unlink()

    assert script.communicate(timeout=PATIENCE)[0] == f"{worker}\n"


def test_a_script_needs_no_main_guard_and_no_close(start_script, tmp_path):
    script = start_script(
        SCRIPT + "open('runs', 'a').write('x')\nprint(pool.submit((os.getpid,), 1).result())"
    )

    worker = int(script.communicate(timeout=PATIENCE)[0])

    assert worker != script.pid
    assert (tmp_path / "runs").read_text() == "x"
    until(lambda: is_dead(worker))


def test_workers_run_from_a_zipped_egg(start_script, tmp_path):
    root = Path(pool_worker.__file__).parents[1]
    with zipfile.ZipFile(tmp_path / "project.egg", "w") as egg:
        for name in ("__init__.py", "crawling/__init__.py", "crawling/pool.py", "crawling/pool_worker.py"):
            egg.write(root / name, f"scrapy_forager/{name}")
        egg.writestr("mine.py", "import sys\ndef main_file(_): return sys.modules['__main__'].__file__")
    script = start_script(
        "import sys; sys.path.insert(0, 'project.egg')\n"
        "import mine; from scrapy_forager.crawling.pool import ProcessPool\n"
        "print(ProcessPool(mine.main_file, 1).submit(None, 1).result())"
    )

    assert "project.egg/scrapy_forager/crawling/pool_worker.py" in script.communicate(timeout=PATIENCE)[0]
