"""An error that a kernel reports reaches the thread that queued it, and readers of its results."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import vkops as vk
from tests.runtime.test_processes import needs_fork
from tests.support import run_command, run_python

GOOD, BAD = 1, 9


def in_new_thread(function, *args):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *args).result()


def table():
    return vk.asarray([1, 2, 3], dtype="int32")


def index(value):
    return vk.asarray([value], dtype="int32")


def bad_index(value=BAD):
    return pytest.raises(IndexError, match=f"index {value} is out of bounds for an axis of size 3")


@pytest.fixture
def worker():
    """Runs each function that it is given in one other thread."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda function, *args: pool.submit(function, *args).result()


@pytest.fixture(params=["eager", "jit"])
def wrap(request):
    return vk.jit if request.param == "jit" else lambda function: function


def test_each_of_several_busy_threads_gets_its_own_errors(wrap):
    x, pick = table(), wrap(lambda x, i: x[i] * 2)
    together = threading.Barrier(4, timeout=60)

    def serve(value):
        together.wait()
        seen = []
        for _ in range(100):
            try:
                seen.append(pick(x, index(value)).item())
            except IndexError as error:
                seen.append(str(error).partition(" is")[0])
        return seen

    with ThreadPoolExecutor(4) as pool:
        seen = list(pool.map(serve, [0, 7, 2, 8]))
    assert seen == [[each] * 100 for each in (2, "index 7", 6, "index 8")]


@pytest.mark.parametrize("read", [vk.synchronize, lambda: table().tolist()])
def test_an_error_waits_for_its_own_thread(worker, wrap, read):
    x, pick = table(), wrap(lambda x, i: x[i])
    before, _, after = worker(lambda: [pick(x, index(each)) for each in (GOOD, BAD, GOOD)])
    vk.synchronize()
    assert (before + after).tolist() == [4]
    with bad_index():
        worker(read)
    worker(read)


def written_in_place(y):
    target = table()
    target[1:2] = y
    return target[1:]


@pytest.mark.parametrize("settled", [False, True])
@pytest.mark.parametrize(
    "derive", [lambda y: y, lambda y: (y + table()).sum(), vk.jit(vk.cumsum), written_in_place]
)
def test_whoever_reads_what_came_of_a_bad_index_gets_the_error(worker, wrap, derive, settled):
    y = worker(wrap(lambda x, i: x[i]), table(), index(BAD))
    if settled:
        vk.synchronize()
    z = derive(y)
    with pytest.raises(IndexError, match=f"index {BAD} .* another thread"):
        z.tolist()
    with bad_index():
        worker(vk.synchronize)


def test_a_result_stays_an_error_for_each_thread_that_has_not_had_it():
    y = table()[index(BAD)]
    with bad_index():
        vk.synchronize()
    for _ in range(2):
        with bad_index():
            in_new_thread(lambda: (y + 1).tolist())
    # What a thread computes once it knows is no news to anybody.
    assert in_new_thread((y + 1).tolist) == [1]


def test_each_result_of_a_thread_that_has_ended_brings_its_own_error():
    results = in_new_thread(lambda: {i: table()[index(i)] for i in (7, GOOD, 8)})
    for value in (8, 7):
        with bad_index(value):
            results[value].tolist()
    assert results[GOOD].tolist() == [2]


def test_only_the_results_of_a_replay_that_used_the_index_are_spoiled():
    both = vk.jit(lambda x, i: (x[i] + 1, x + 1))
    spoiled, sound = in_new_thread(both, table(), index(BAD))
    assert sound.tolist() == [2, 3, 4]
    with bad_index():
        spoiled.tolist()


@pytest.mark.parametrize(
    "build", [lambda i: vk.one_hot(i, 3), lambda i: vk.segment_sum(vk.ones(1, "float32"), i, 3)]
)
def test_a_skipped_write_spoils_the_result_that_it_was_building(wrap, build):
    result = in_new_thread(wrap(build), index(BAD))
    with bad_index():
        result.tolist()


def test_a_skipped_write_does_not_disturb_the_other_users_of_an_array(worker, wrap):
    @wrap
    def write(x, places, values):
        x[places] = values

    x = table()
    worker(write, x, vk.asarray([0, BAD, 0]), table() + 4)
    assert x.tolist() == [7, 2, 3]
    with bad_index():
        worker(vk.synchronize)


def test_zeros_written_to_a_shared_array_are_an_error_until_it_has_been_raised(worker, wrap):
    @wrap
    def write(target, x, i):
        target[:1] = x[i]

    shared = table()
    worker(write, shared, table(), index(BAD))
    for read in (shared.tolist, lambda: worker(vk.synchronize)):
        with bad_index():
            read()
    assert in_new_thread(shared.tolist) == [0, 2, 3]


@pytest.mark.parametrize(
    "use",
    [
        lambda x, i: x[i],
        lambda x, i: vk.take(x.T, i, axis=1),
        lambda x, i: x.__setitem__(i, 1),
        lambda x, i: vk.scatter_add(x, i, 1),
    ],
)
def test_an_index_is_checked_though_what_it_picks_is_empty(wrap, use):
    x, use = vk.zeros((3, 0), "int32"), wrap(use)
    use(x, index(GOOD))
    vk.synchronize()
    use(x, index(BAD))
    with bad_index():
        vk.synchronize()


def test_short_lived_threads_leave_no_error_to_the_next():
    x, bad = table(), index(BAD)
    results = []
    for _ in range(300):
        results.append(in_new_thread(lambda: x[bad]))
        assert in_new_thread(x.tolist) == [1, 2, 3]
    for y in results:
        with bad_index():
            y.tolist()


def test_records_are_recycled_though_nothing_is_read_back():
    run_python(
        """
        x, i = vk.arange(3), vk.asarray([1])
        pick_often = vk.jit(lambda: [x[i] for _ in range(50)])
        pick_often()
        before = vk.memory_stats()["staging"]
        # More records than a slab of staging memory has room for.
        for _ in range(400):
            pick_often()
        assert vk.memory_stats()["staging"] == before
        """,
        VKOPS_DEBUG="",
    )


def test_errors_reach_their_readers_through_staged_downloads():
    run_python(
        """
        from tests.runtime.test_reported_errors import *
        y = in_new_thread(lambda: table()[index(BAD)] + 1)
        assert table().tolist() == [1, 2, 3]
        with bad_index():
            y.tolist()
        """,
        VKOPS_DISABLE="unified_memory",
    )


NEVER_READ = """
import atexit, contextlib, multiprocessing, os, sys, threading, vkops as vk

def queue(value):
    vk.zeros(3)[vk.asarray([value])] = 1

def read(value):
    queue(value)
    with contextlib.suppress(IndexError):
        vk.synchronize()
"""


def printed_indices(code):
    lines = run_command("-c", NEVER_READ + code).stderr.splitlines()
    return [int(line.split()[2]) for line in lines if line.startswith("IndexError: index ")]


def test_errors_that_were_never_raised_are_printed_at_exit():
    code = """
atexit.register(queue, 7)
read(4)
thread = threading.Thread(target=queue, args=[5])
thread.start(), thread.join()
queue(6)
"""
    assert printed_indices(code) == [5, 6, 7]


@needs_fork
def test_each_process_prints_only_its_own_errors():
    code = """
child = multiprocessing.get_context("fork").Process(target=queue, args=[4])
child.start(), child.join()
queue(5), vk.empty_cache()
if os.fork():
    os.wait()
else:
    # Python's part of an exit. In a forked child, that of NVIDIA's driver crashes or hangs.
    atexit._run_exitfuncs(), sys.stderr.flush(), os._exit(0)
"""
    assert printed_indices(code) == [4, 5]
