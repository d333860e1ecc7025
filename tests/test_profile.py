import contextlib
import itertools
import json
import sys

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, launches, run_python
from vkops import _profile
from vkops._runtime import _native


def test_each_launch_of_the_block_is_an_event_in_order():
    x = vk.asarray(np.ones(50_000, "float32"))
    x - x
    with vk.profile() as profile:
        y = (x + x) * x
    x - x
    first, second = profile.events
    assert "add_float32" in first.name
    assert "multiply_float32" in second.name
    assert first.start == 0
    assert 0 < first.duration <= second.start + 1e-6 < 10
    assert profile.total == first.duration + second.duration
    assert_same(y, np.full(50_000, 2, "float32"))


def test_the_table_sums_each_kernel_over_several_batches():
    x = vk.asarray([1.0])
    with vk.profile() as profile:
        for _ in range(600):
            x + x
    _, row, total = str(profile).splitlines()
    assert row.split()[1:3] == ["100.0%", "600"]
    assert float(total.split()[0]) == pytest.approx(profile.total * 1e6, abs=0.1)


def test_the_chrome_trace_has_microseconds(tmp_path):
    x = vk.asarray([1.0])
    with vk.profile() as profile:
        x + x
    profile.export_chrome_trace(tmp_path / "trace.json")
    (event,) = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert (event["ph"], event["name"]) == ("X", profile.events[0].name)
    assert event["dur"] == profile.total * 1e6


def test_a_nested_profile_raises_and_ends_the_outer_one():
    with pytest.raises(RuntimeError, match="profiled already"), vk.profile(), vk.profile():
        pass
    with vk.profile() as profile:
        pass
    assert profile.events == []
    assert "0.0" in profile.table()


def test_ctrl_c_in_the_last_wait_leaves_no_event_for_the_next_profile():
    run_python("""
        import signal, threading
        from vkops._runtime._native import inject_fault
        # A shell starts background jobs with this signal ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        TIMEOUT, x = 2, vk.asarray([1.0], "float32")
        with pytest.raises(KeyboardInterrupt), vk.profile():
            x * x
            # The device seems never to finish.
            inject_fault("vkWaitSemaphores", TIMEOUT, 2**31 - 1)
            inject_fault("vkGetSemaphoreCounterValue", 0, 2**31 - 1)
            threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        for function in ("vkWaitSemaphores", "vkGetSemaphoreCounterValue"):
            inject_fault(function, 0, 0)
        with vk.profile() as profile:
            x + x
        (event,) = profile.events
        assert "add_float32" in event.name
    """)


def test_ctrl_c_after_any_call_within_profile_leaves_the_device_free_for_the_next():
    def interrupt(frame, event, function):
        if event == "c_return" and frame.f_globals is vars(_profile) and next(calls) == place:
            raise KeyboardInterrupt

    x = vk.asarray([1.0])
    for place in itertools.count():
        calls = itertools.count()
        sys.setprofile(interrupt)
        with contextlib.suppress(KeyboardInterrupt), vk.profile():
            x * x
        sys.setprofile(None)
        assert len(launches(vk.add, x, x)) == 1
        if next(calls) <= place:
            break
    assert place > 0


@pytest.mark.parametrize("bits", [36, 64])
def test_a_clock_may_wrap_at_its_valid_bits(bits):
    assert _native.ticks_between(2**bits - 3, 4, bits) == 7


def test_each_timestamp_may_end_its_command_buffer():
    device, x = vk.default_device(), vk.ones((300, 300), "float32")
    device._handle.defer_timestamps(True)
    try:
        with vk.profile() as profile:
            for _ in range(90):
                x = x[vk.arange(300)] + 1
    finally:
        device._handle.defer_timestamps(device._profile.defers_timestamps)
    assert len(profile.events) >= 270
    assert all(event.duration > 0 for event in profile.events)
    assert (x == 91).all()
