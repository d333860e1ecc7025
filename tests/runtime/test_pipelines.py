"""Pipelines are made on other threads, and a program waits for them."""

import contextlib
import io
import os
import re
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import vkops as vk
from tests.support import run_command
from vkops._core.plan import Plan
from vkops._kernels.elementwise.mapping import assign
from vkops._runtime import _native, kernel, progress

CREATE, OUT_OF_HOST_MEMORY = "vkCreateComputePipelines", -1


@pytest.fixture
def plan_of(monkeypatch):
    """Makes plans of copies, each of which needs a pipeline that is new to this test."""
    vk.synchronize(vk.zeros(1).device)
    monkeypatch.setattr(kernel, "_pipeline", kernel._pipeline.__wrapped__)

    def plan_of(count):
        plan = Plan(vk.default_device(), 0)
        for _ in range(count):
            assign(
                plan, [plan.empty((1,), vk.dtype("int32"))], [plan.empty((1,), vk.dtype("int32"))]
            )
        return plan

    yield plan_of
    _native.inject_delay(CREATE, 0)
    _native.inject_fault(CREATE, 0, 0)


def are_ready(plan):
    return [launch.pipeline.ready for launch in plan.launches]


def cores():
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()


@pytest.mark.skipif(cores() < 2, reason="there is one thread for each core")
def test_lowering_does_not_wait_and_the_pipelines_are_made_together(plan_of):
    _native.inject_delay(CREATE, 3000)
    start = time.monotonic()
    plan = plan_of(2)
    assert time.monotonic() - start < 3
    with pytest.raises(ValueError, match="nothing has waited"):
        plan.device._handle.program(0, plan.sizes, [], plan.launches)
    plan.compile([])
    assert 3 <= time.monotonic() - start < 6
    assert are_ready(plan) == [True, True]


def test_threads_may_wait_for_the_same_pipelines(plan_of):
    _native.inject_delay(CREATE, 50)
    plan = plan_of(3)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(plan.compile, [[]] * 4))
    assert all(are_ready(plan))


def test_failures_are_raised_once_and_not_in_the_next_try(plan_of):
    _native.inject_fault(CREATE, OUT_OF_HOST_MEMORY, 3)
    plan = plan_of(3)
    with pytest.raises(MemoryError, match="creating a pipeline"):
        plan.compile([])
    _native.inject_fault(CREATE, 0, 0)
    plan.compile([])
    assert all(are_ready(plan))


def test_ctrl_c_ends_the_wait_and_the_next_one_goes_on(plan_of):
    _native.inject_delay(CREATE, 2000)
    plan = plan_of(1)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            plan.compile([])
    finally:
        signal.signal(signal.SIGINT, handler)
    assert are_ready(plan) == [False]
    plan.compile([])
    assert are_ready(plan) == [True]


def test_fork_and_exit_while_pipelines_are_being_made_are_clean():
    code = """if True:
        import os, sys, pytest, vkops as vk
        from vkops._core.plan import Plan
        from vkops._kernels.elementwise.mapping import assign
        plan = Plan(vk.zeros(1).device, 0)
        vk._runtime._native.inject_delay("vkCreateComputePipelines", 300)
        for dtype in map(vk.dtype, ("int8", "int16", "int32", "uint8", "uint16")):
            assign(plan, [plan.empty((1,), vk.dtype("float32"))], [plan.empty((1,), dtype)])
        if hasattr(os, "fork"):
            if (child := os.fork()) == 0:
                with pytest.raises(vk.DeviceError, match="forked"):
                    plan.compile([])
                # On NVIDIA's driver, a child of any process that has used it crashes in exit().
                (os._exit if "NVIDIA" in plan.device.driver else sys.exit)(7)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    """
    assert run_command("-W", "ignore::DeprecationWarning", "-c", code).stderr == ""


@pytest.fixture
def terminal():
    """A terminal to write to, and a function that gives all that it has been sent."""
    screen, line = pytest.importorskip("pty").openpty()

    def sent():
        print("$", end="", file=stream, flush=True)
        text = b""
        while not text.endswith(b"$"):
            text += os.read(screen, 4096)
        return text.decode()[:-1]

    with open(line, "w") as stream:
        yield stream, sent
    os.close(screen)


def test_a_long_wait_for_one_pipeline_shows_on_a_terminal_and_is_erased(
    plan_of, terminal, monkeypatch
):
    stream, sent = terminal
    monkeypatch.setattr(progress, "GAP_SECONDS", 0)
    _native.inject_delay(CREATE, 400)
    for quiet, pattern in (60, ""), (0.1, r"(\rvkops: compiling pipelines: 0 of 1 done, \d+ s)+.*"):
        monkeypatch.setattr(progress, "QUIET_SECONDS", quiet)
        with contextlib.redirect_stderr(stream):
            plan_of(1).compile([])
        text = sent()
        assert re.fullmatch(pattern, text)
    *_, last, blank, rest = text.split("\r")
    assert (blank, rest) == (" " * len(last), "")


def test_short_waits_in_a_row_show_as_one(plan_of, terminal, monkeypatch):
    stream, sent = terminal
    monkeypatch.setattr(progress, "_streak", progress._Streak())
    monkeypatch.setattr(progress, "GAP_SECONDS", 60)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.6)
    _native.inject_delay(CREATE, 200)
    with contextlib.redirect_stderr(stream):
        for _ in range(4):
            plan_of(1).compile([])
    assert "3 of 4 done" in sent()


def test_a_long_wait_prints_nothing_elsewhere(plan_of, monkeypatch, capfd):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    _native.inject_delay(CREATE, 120)
    (closed := io.StringIO()).close()
    for stream in (sys.stderr, None, closed):
        with contextlib.redirect_stderr(stream):
            plan_of(1).compile([])
    assert capfd.readouterr() == ("", "")
