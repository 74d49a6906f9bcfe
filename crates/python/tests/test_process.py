"""Threads, signals, forks, contexts, the log and the counters."""

import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from programs import HOST_CALL, LOOP, double, in_new_process

import tensorlift

# Signals go to a process of their own, so that a stray one cannot end the test run.
WITH_SIGNALS = """
        import os, signal, threading, time, programs, tensorlift
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def press_ctrl_c():
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        def is_stopped_by(exception, loop):
            try:
                press_ctrl_c()
                loop(-1)
            except exception:
                return loop(3) == 125
"""


def test_ctrl_c_stops_a_loop_every_time_and_leaves_its_context_usable():
    code = """
        for options in [{}, {"backend": "interpreter"}, {"context": tensorlift.Context(timeout=50)}]:
            loop = tensorlift.compile(programs.LOOP, **options)
            assert is_stopped_by(KeyboardInterrupt, loop)
            signal.signal(signal.SIGINT, signal.default_int_handler)
            assert is_stopped_by(KeyboardInterrupt, loop)
        print(tensorlift.get_perf_counter("runs_cancelled") > 0)
    """
    assert in_new_process(WITH_SIGNALS + code) == "True\n"


def test_the_users_own_signal_handler_decides_whether_a_loop_stops():
    code = """
        loop = tensorlift.compile(programs.LOOP)
        signal.signal(signal.SIGINT, lambda *_: 1 / 0)
        assert is_stopped_by(ZeroDivisionError, loop)
        heard = []
        signal.signal(signal.SIGINT, lambda *_: heard.append(True))
        press_ctrl_c()
        while not heard:
            assert int(loop(10**8)) % 2**64 == pow(5, 10**8, 2**64)
        print(heard)
    """
    assert in_new_process(WITH_SIGNALS + code) == "[True]\n"


def test_ctrl_c_is_not_held_up_by_a_contexts_calls_on_other_threads():
    code = """
        started = threading.Event()
        ask = tensorlift.compile(programs.HOST_CALL, host_functions={"ask": lambda x: (started.set(), ended.wait(), x)[2]})
        context, ended = tensorlift.Context(), threading.Event()
        threading.Thread(target=lambda: ask(numpy.zeros(2, "f4"), context=context)).start()
        started.wait()
        try:
            press_ctrl_c()
            context.close()
        except KeyboardInterrupt:
            ended.set()
        context.close()
        print(context.cancelled)
        with contextlib.suppress(KeyboardInterrupt), tensorlift.Context() as context:
            raise KeyboardInterrupt
        print(context.cancelled)
    """
    assert in_new_process(WITH_SIGNALS + "        import contextlib, numpy" + code) == "False\nTrue\n"


def test_a_forked_child_has_working_threads_and_its_own_ctrl_c():
    code = """
        import multiprocessing, numpy as np
        loop, wide = tensorlift.compile(programs.LOOP), tensorlift.compile(programs.double("1000000xf32"), threads=2)
        def work(value):
            fresh = tensorlift.compile(programs.double(f"{value}xf32"))
            total = wide(np.full(10**6, value, np.float32)).sum() + fresh(np.ones(value, np.float32)).sum()
            return int(total) if is_stopped_by(KeyboardInterrupt, loop) else None
        work(1)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(work, [2, 3]))
    """
    assert in_new_process(WITH_SIGNALS + code) == "[4000004, 6000006]\n"


def test_a_forked_child_closes_a_context_that_its_parent_is_using():
    code = """
        import multiprocessing, threading, numpy as np, programs, tensorlift
        context, started, ended = tensorlift.Context(), threading.Event(), threading.Event()
        ask = tensorlift.compile(programs.HOST_CALL, host_functions={"ask": lambda x: (started.set(), ended.wait(), x)[2]})
        threading.Thread(target=lambda: ask(np.zeros(2, "f4"), context=context)).start()
        started.wait()
        child = multiprocessing.get_context("fork").Process(target=context.close, daemon=True)
        child.start()
        child.join(30)
        ended.set()
        print(child.exitcode)
    """
    assert in_new_process(code) == "0\n"


def test_a_loop_runs_in_a_process_that_can_open_no_file():
    code = """
        loop = tensorlift.compile(programs.LOOP)
        import numpy, resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))
        print(loop(3))
    """
    assert in_new_process(WITH_SIGNALS + code) == "125\n"


def test_a_host_function_may_call_its_own_program():
    executable = tensorlift.compile(HOST_CALL, host_functions={"ask": lambda x: x if x[0] == 5 else executable(x + 1)})
    assert executable(np.zeros(2, np.float32)).tolist() == [5, 5]


def test_python_runs_during_a_call_and_can_cancel_it():
    loop, context = tensorlift.compile(LOOP), tensorlift.Context(timeout=60)
    threading.Timer(0.05, context.cancel).start()
    with pytest.raises(tensorlift.Cancelled):
        loop(-1, context=context)
    assert context.cancelled
    with pytest.raises(tensorlift.Cancelled):
        tensorlift.compile(LOOP, context=context)
    assert loop(2) == 25


def test_threads_share_an_executable():
    executable = tensorlift.compile(double("5000xi32"))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda value: executable(np.full(5000, value, np.int32)), range(200)))
    assert all((result == 2 * value).all() for value, result in enumerate(results))


def test_a_context_times_calls_out():
    with pytest.raises(tensorlift.DeadlineExceeded):
        tensorlift.compile(LOOP, context=tensorlift.Context(timeout=0.01))(-1)
    with pytest.raises(tensorlift.InvalidArgument, match="timeout"):
        tensorlift.Context(timeout=-1)
    assert tensorlift.compile(LOOP, context=tensorlift.Context(timeout=float("inf")))(2) == 25


def test_a_logger_must_be_callable():
    with pytest.raises(tensorlift.InvalidArgument, match="logger must be a function"):
        tensorlift.set_logger(logging.getLogger())


def test_closing_a_context_waits_for_its_calls_and_writes_their_log(tmp_path):
    started, may_end = threading.Event(), threading.Event()

    def ask(x):
        started.set()
        may_end.wait()
        return x

    with ThreadPoolExecutor(1) as pool:
        with tensorlift.Context(event_log=tmp_path / "log.json") as context:
            executable = tensorlift.compile(HOST_CALL, host_functions={"ask": ask}, context=context)
            pool.submit(executable, np.zeros(2, np.float32))
            started.wait()
            threading.Timer(0.05, may_end.set).start()
        events = json.loads((tmp_path / "log.json").read_text())["traceEvents"]
    assert [event["name"] for event in events if event["ph"] == "X"] == ["compile", "main"]
    with pytest.raises(tensorlift.FailedPrecondition, match="closed"):
        executable(np.zeros(2, np.float32))


def test_the_log_goes_to_logging_or_to_the_users_logger(caplog):
    with caplog.at_level(logging.DEBUG, "tensorlift"):
        tensorlift.compile(double("f32"))
    assert [(record.levelname, record.message.split()[0]) for record in caplog.records] == [("DEBUG", "compiled")]
    heard = []
    try:
        tensorlift.set_logger(lambda level, message: heard.append(level))
        tensorlift.compile(double("f32"))
        tensorlift.set_verbosity(0)
        tensorlift.compile(double("f32"))
        tensorlift.set_verbosity(1)
        tensorlift.set_logger(None)
        tensorlift.compile(double("f32"))
    finally:
        tensorlift.set_logger(logging.getLogger("tensorlift").log)
    assert heard == [logging.DEBUG]


def test_counters_are_read_and_set_by_name():
    tensorlift.set_perf_counter("compiles", 40)
    tensorlift.compile(double("f32"))
    tensorlift.compile(double("f32"), threads=1)
    assert tensorlift.get_perf_counter("compiles") == tensorlift.perf_counters()["compiles"] == 42
    assert tensorlift.get_perf_counter("nothing") == -1
    with pytest.raises(tensorlift.NotFound, match="nothing"):
        tensorlift.set_perf_counter("nothing", 1)
