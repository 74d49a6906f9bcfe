"""Compiling and running with `xla_client`: arguments, buffers, feeds and replicas."""

import os
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from xla_support import assert_same, build, counting, f32, in_new_process, on_scalars, op, run, s32

from tensorlift import xla_client
from tensorlift.xla_client import (
    ComputationBuilder,
    LocalBuffer,
    LocalComputation,
    Shape,
    transfer_from_outfeed,
    transfer_to_infeed,
)

SCALAR = Shape.from_numpy(s32(0))
PAIR = (f32([1, 2]), (s32(3),))


def compiled(add_ops, *examples):
    return build(add_ops, *examples).CompileWithExampleArguments(examples)


def test_compile_gives_a_new_object_and_leaves_the_original_usable():
    add = on_scalars("Add", np.int32)
    runnable = add.Compile(argument_shapes=[SCALAR, SCALAR])
    assert isinstance(runnable, LocalComputation) and (runnable.is_compiled, add.is_compiled) == (True, False)
    assert_same(runnable.Execute(arguments=(np.int32(2), s32(3))), s32(5))
    assert_same(run(lambda c, x: c.Call(add, [x, x]), s32(4)), s32(8))
    for wrong in [runnable.Compile, runnable.CompileWithExampleArguments, add.Execute, add.ExecuteWithLocalBuffers]:
        with pytest.raises(ValueError, match="compiled"):
            wrong()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([f32(1)], r"Invalid argument shape.*xla_support.py:\d+: expected s32\[\], got f32\[\]"),
        ([1], r"Invalid argument shape.*expected s32\[\], got s64\[\]"),
        ([(s32([1]),)], r"Invalid argument shape.*expected s32\[\], got \(s32\[1\]\)"),
        ([], "Invalid number of arguments for test: expected 1, got 0"),
        ([s32(1), s32(1)], "Invalid number of arguments for test: expected 1, got 2"),
    ],
)
def test_wrong_arguments_are_refused_alike_when_compiling_and_running(arguments, message):
    negate = build(op("Neg"), s32(0))
    runnable = negate.Compile([SCALAR])
    for call in [
        negate.CompileWithExampleArguments,
        runnable.Execute,
        lambda values: runnable.ExecuteWithLocalBuffers(map(LocalBuffer.from_py, values)),
    ]:
        with pytest.raises(RuntimeError, match=message):
            call(arguments)


def test_arguments_come_in_any_layout_and_results_are_the_callers():
    grid = counting(3, 3, dtype=np.float64)
    identity = compiled(lambda c, x: None, grid)
    for argument in [grid, grid.T, grid[::-1], grid.astype(">f8"), grid.tolist()]:
        result = identity.Execute([argument])
        assert_same(result, np.array(argument, np.float64))
        result += 1
    assert_same(grid, counting(3, 3, dtype=np.float64))


def test_a_buffer_is_a_copy_both_ways():
    vector = f32([1, 2])
    buffer = LocalBuffer.from_py((vector, (s32(3),)))
    vector[0] = buffer.to_py()[0][1] = 9
    assert_same(buffer.to_py(), PAIR)


def test_buffers_chain_from_run_to_run_and_are_not_consumed():
    step = compiled(lambda c, x: c.Tuple(c.SquareF32(c.GetTupleElement(x, 0)), c.GetTupleElement(x, 1)), PAIR)
    start = LocalBuffer.from_py(PAIR)
    end = step.ExecuteWithLocalBuffers([step.ExecuteWithLocalBuffers([start])])
    assert_same((start.to_py(), end.to_py()), (PAIR, (f32([1, 16]), (s32(3),))))


def test_a_deleted_buffer_cannot_be_used():
    negate, buffer = compiled(op("Neg"), s32(0)), LocalBuffer.from_py(s32(1))
    assert not buffer.is_deleted()
    buffer.delete()
    buffer.delete()
    assert buffer.is_deleted()
    with pytest.raises(ValueError, match="deleted buffer as argument 0"):
        negate.ExecuteWithLocalBuffers([buffer])
    with pytest.raises(RuntimeError, match="deleted"):
        buffer.to_py()
    with pytest.raises(RuntimeError, match="argument 0 must be a LocalBuffer"):
        negate.ExecuteWithLocalBuffers([s32(1)])


def test_deleting_or_dropping_a_buffer_frees_its_memory():
    def resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    large = np.ones(64 << 20, np.uint8)
    buffers = [LocalBuffer.from_py(large), LocalBuffer.from_py(large)]
    for end in [buffers[0].delete, buffers.clear]:
        before = resident_bytes()
        end()
        assert before - resident_bytes() > large.nbytes * 0.9


def test_feeds_keep_their_order_and_outlive_runs():
    def echo(c):
        _unused, first, second = c.Infeed(SCALAR), c.Infeed(SCALAR), c.Infeed(Shape.from_numpy(PAIR))
        assert c.Outfeed(second) is None
        c.Outfeed(first)

    runnable = compiled(echo)
    for value in [s32(0), s32(1), PAIR, s32(0), s32(2), PAIR]:
        transfer_to_infeed(value)
    assert_same((runnable.Execute(), runnable.Execute()), (PAIR, PAIR))
    with pytest.raises(RuntimeError, match=r"the next value of the outfeed .* not s32\[\]"):
        transfer_from_outfeed(SCALAR)
    expected = (PAIR, s32(1), PAIR, s32(2))
    assert_same(tuple(transfer_from_outfeed(Shape.from_numpy(value)) for value in expected), expected)


def test_another_thread_can_feed_a_running_loop():
    def step(c, _):
        value = c.Infeed(SCALAR)
        c.Outfeed(c.Mul(value, value))

    go_on = build(lambda c, last: c.Ne(last, c.ConstantS32Scalar(0)), s32(0))
    loop = compiled(lambda c: c.While(go_on, build(step, s32(0)), c.ConstantS32Scalar(1)))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(loop.Execute)
        for value in [3, -4, 0]:
            transfer_to_infeed(s32(value), replica_number=0)
            assert transfer_from_outfeed(SCALAR, replica_number=0) == value * value
        assert running.result() == 0


def test_ctrl_c_ends_a_wait_for_a_feed():
    starved = compiled(lambda c: c.Infeed(SCALAR))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    for wait in [starved.Execute, lambda: transfer_from_outfeed(SCALAR)]:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            wait()
    signal.signal(signal.SIGINT, previous)
    transfer_to_infeed(s32(6))
    assert starved.Execute() == 6


def test_one_replica_is_the_default_and_sums_to_itself():
    assert xla_client.get_replica_count() == 1
    assert_same(run(op("CrossReplicaSum"), f32([1, 2])), f32([1, 2]))
    for replica, message in [(1, "there is no replica 1"), (-1, "cannot be -1")]:
        with pytest.raises(RuntimeError, match=message):
            transfer_to_infeed(s32(0), replica)
        with pytest.raises(RuntimeError, match=message):
            transfer_from_outfeed(SCALAR, replica)


@pytest.mark.parametrize("count", [0, -1, 1.5, 10**6])
def test_a_replica_count_out_of_range_is_refused(count):
    with pytest.raises(RuntimeError, match=rf"(?<!set to ){re.escape(str(count))}"):
        xla_client.initialize_replica_count(count)


def assert_fixes_the_replica_count(first_use, count):
    xla_client.initialize_replica_count(count + 1)
    xla_client.initialize_replica_count(count)
    assert xla_client.get_replica_count() == count
    first_use()
    with pytest.raises(RuntimeError, match=f"has fixed it at {count}"):
        xla_client.initialize_replica_count(count)
    assert xla_client.get_replica_count() == count


def three_replicas_sum_their_own_infeeds():
    def total(c, shared):
        own = c.Infeed(SCALAR)
        c.Outfeed(c.Add(c.CrossReplicaSum(own), shared))
        c.Neg(own)

    assert_fixes_the_replica_count(lambda: ComputationBuilder("first"), 3)
    runnable = compiled(total, s32(0))
    for replica, value in [(None, 1), (1, 10), (2, 100)]:
        transfer_to_infeed(s32(value), replica)
    assert runnable.Execute([s32(1000)]) == -1
    assert [transfer_from_outfeed(SCALAR, replica) for replica in range(3)] == [1111] * 3

    transfer_to_infeed(s32(5))
    assert runnable.ExecuteWithLocalBuffers([LocalBuffer.from_py(s32(1000))]).to_py() == -5
    assert transfer_from_outfeed(SCALAR) == 1005


def a_run_fails_if_any_replica_does():
    assert_fixes_the_replica_count(lambda: transfer_to_infeed(s32(1)), 2)
    transfer_to_infeed(f32(1), 1)
    with pytest.raises(RuntimeError, match=r"replica 1 is f32\[\], not s32\[\]"):
        compiled(lambda c: c.Infeed(SCALAR)).Execute()


def replicas_that_sum_unequally_often_fail_and_do_not_hang():
    assert_fixes_the_replica_count(lambda: LocalBuffer.from_py(s32(1)), 2)
    go_on = build(lambda c, x: c.Lt(x, c.ConstantS32Scalar(5)), s32(0))
    loop = compiled(lambda c: c.While(go_on, build(op("CrossReplicaSum"), s32(0)), c.Infeed(SCALAR)))
    transfer_to_infeed(s32(1), 0)
    transfer_to_infeed(s32(9), 1)
    with pytest.raises(RuntimeError, match="replica 1 ended while another waits"):
        loop.Execute()


@pytest.mark.parametrize(
    "scenario",
    [three_replicas_sum_their_own_infeeds, a_run_fails_if_any_replica_does, replicas_that_sum_unequally_often_fail_and_do_not_hang],
)
def test_several_replicas(scenario):
    in_new_process(scenario)
