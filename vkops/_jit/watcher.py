"""Watches the Python code that runs during a trace, through the interpreter's profiling hook.

As each function starts, what it mentions joins the snapshot. A call that would read or change the
world beyond Python's objects ends the trace before it is made.
"""

import contextlib
import gc
import importlib.util
import logging
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from vkops._array import Array
from vkops._jit import reads as steps
from vkops._jit.mentions import Mentions, mentions_of
from vkops._jit.reads import Read, is_atom
from vkops._jit.snapshot import Snapshot
from vkops._jit.world import is_plain, reaches_the_world
from vkops._tracing import TracedFloat, TracedHost, Unreplayable, switch, watch

T = TypeVar("T")

# They may run just while tracing, or only look at code.
_MUTED = ("logging", "warnings", "_py_warnings", "inspect")
_IMPORTING = ("importlib._bootstrap", "_frozen_importlib")
# The methods of containers that change nothing, and the modules whose functions change none.
_READERS = ("get", "keys", "values", "items", "copy", "count", "index", "__getitem__")
_READING_MODULES = ("builtins", "math", "cmath", "_abc")
# The packages whose types, though written in C, hold no state that a snapshot misses.
_TRANSPARENT = (
    *("array", "builtins", "collections", "datetime", "decimal", "functools", "numpy", "re"),
    *("torch", "types", "vkops", "weakref", "_contextvars", "_io", "_random", "_struct", "_thread"),
)


class _Packages(dict[str | None, str]):
    """For a module's name: "vkops", "numpy", "muted", "importing", "standard" or "user"."""

    def __missing__(self, module: str | None) -> str:
        top = str(module).partition(".")[0]
        standard = top in sys.stdlib_module_names or top.startswith("namedtuple_")
        self[module] = (
            top if top in ("vkops", "numpy")
            else "muted" if top in _MUTED
            else "importing" if module in _IMPORTING
            else "standard" if standard
            else "user"
        )  # fmt: skip
        return self[module]


_packages = _Packages()


class _Job(Generic[T]):
    """A call that the hook makes, since Python reports nothing of what runs within the hook."""

    def __init__(self, function: Callable[..., T], args: tuple[Any, ...]) -> None:
        self._call = function, args
        self._results: list[T] = []
        self._errors: list[BaseException] = []

    def run(self) -> None:
        function, args = self._call
        try:
            self._results.append(function(*args))
        except BaseException as error:
            # One that left the hook would turn it off.
            self._errors.append(error)

    def result(self) -> T:
        """The hook has run the job by the time this starts, unless it is off."""
        if not (self._results or self._errors):
            self.run()
        if self._errors:
            raise self._errors.pop()
        return self._results[0]


class Watcher:
    """Makes one trace's snapshot.

    Attributes:
        stopped: Why the trace was ended, even if the function caught that.
        has_tracers: Whether a float or a host array among the arguments has a tracer.
        asks_id: Whether the user's code calls `id`.
        compares: Whether it asks if two objects are one.
    """

    def __init__(self) -> None:
        self.snapshot = Snapshot(_watch_leaf)
        self.stopped: Unreplayable | None = None
        self.has_tracers = self.asks_id = self.compares = False
        self._is_busy = True
        self._frames: set[types.FrameType] = set()
        self.muted: types.FrameType | None = None
        self._trace: tuple[Any, Any] | None = None
        # By id, since equal code objects may have other globals. The values keep the ids taken.
        self._seen: dict[tuple[int, int], types.CodeType] = {}
        self._nested: set[int] = set()
        self._started: set[Read] = set()
        self._made: dict[int, object] = {}
        self._touched: set[tuple[int, str]] = set()
        self._imports: set[str] = set()
        self._job: _Job[Any] | None = None

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """A block in which this thread's code is watched. A profiler pauses meanwhile."""
        profiler: Any = sys.getprofile()
        # The collector's callbacks and finalizers would pass for the function's own code.
        collects = gc.isenabled()
        gc.disable()
        self._is_busy = False
        sys.setprofile(self._hook())
        try:
            yield
        finally:
            self._is_busy = True
            sys.setprofile(profiler if callable(profiler) else None)
            if profiler is not None and not callable(profiler):
                profiler.enable()  # cProfile's, before Python 3.12
            self._frames.clear()
            if collects:
                gc.enable()

    def unwatched(self, function: Callable[..., T], *args: Any) -> T:
        """`function(*args)`, at full speed. It must run no code of the user's."""
        if self._job or self._is_busy:
            return function(*args)
        job = _Job(function, args)
        self._job = job
        try:
            return job.result()
        finally:
            self._job = None

    def reach(self, value: Any, name: str) -> None:
        """Note an object that vkops hands to the function, or uses for it."""
        if not is_atom(value):
            self._do(lambda: self.snapshot.use(self.snapshot.root(value, name)))

    def made(self, owner: object) -> None:
        self._made[id(owner)] = owner

    def touch(self, owner: object, name: str, caller: types.FrameType) -> None:
        if (id(owner), name) not in self._touched and id(owner) not in self._made:
            self.unwatched(self._do, self._touch, owner, name, caller)

    def _touch(self, owner: object, name: str, caller: types.FrameType) -> None:
        read = self.snapshot.root(owner, type(owner).__name__)
        self.snapshot.use(read)
        if caller in self._frames:
            return  # Its mentions say more exactly what it does with the attribute.
        self._touched.add((id(owner), name))
        self.snapshot.may_set(read, name)
        if name == "__dict__":
            self.snapshot.open(read)
        else:
            self.snapshot.follow(read, "", [name], "value", name.startswith("_vk_"))

    def _do(self, action: Callable[..., None], *args: Any) -> None:
        """Add to the snapshot, unless this is the snapshot's own doing, or logging's."""
        if self._is_busy or self.muted:
            return
        self._is_busy = True
        try:
            action(*args)
        except Unreplayable as cause:
            self.stopped = cause
            raise
        finally:
            self._is_busy = False

    def _hook(self) -> Callable[[types.FrameType, str, Any], None]:
        frames, starts_job = self._frames, _Job.result.__code__

        # It runs for every call that vkops makes too, so those leave at once.
        def hook(frame: types.FrameType, event: str, function: Any) -> None:
            if event == "call":
                if frame.f_code is starts_job and self._job:
                    self._job.run()
                    return
                package = _packages[frame.f_globals.get("__name__")]
                if package != "vkops":
                    self._do(self._on_call, frame, package)
            elif frame in frames:
                if event == "c_call":
                    self._do(self._on_native_call, frame, function)
                elif event == "return":
                    frames.remove(frame)
                    if frame is self.muted:
                        self._unmute()
                    self._do(self._on_return, function)
                elif function is print and frame is self.muted:
                    self.muted = None

        return hook

    def _on_call(self, frame: types.FrameType, package: str) -> None:
        if package in ("muted", "importing"):
            self.muted = frame
            if package == "importing":
                # A module's body runs once, and its arrays outlive the trace.
                self._trace = switch()
        elif package != "user" and frame.f_back not in self._frames and not self._is_lent(frame):
            return
        self._frames.add(frame)
        if package in ("user", "standard"):
            self._read_mentions(frame, package == "user")

    def _unmute(self) -> None:
        if self._trace:
            switch(*self._trace)
        self.muted = self._trace = None

    def _on_return(self, value: Any) -> None:
        self._use_imports()
        if issubclass(type(value), types.ModuleType):
            self.snapshot.use(self.snapshot.root(value, value.__name__))
        elif issubclass(type(value), logging.Logger):
            self.snapshot.use(self.snapshot.root(value, value.name))
        elif read := self.snapshot.find(value):
            self.snapshot.writable.add(read)

    def _is_lent(self, frame: types.FrameType) -> bool:
        """Whether a library's method, which vkops calls, works on an object of the user's."""
        is_method = frame.f_code.co_varnames[:1] == ("self",)
        return is_method and self.snapshot.find(frame.f_locals.get("self")) is not None

    def _read_mentions(self, frame: types.FrameType, is_users: bool) -> None:
        code, snapshot = frame.f_code, self.snapshot
        if cache := snapshot.cached.get(id(code)):
            raise Unreplayable(f"it fills the cache of `{cache.name}`", changes_state=True)
        mentions = mentions_of(code)
        if (id(code), id(frame.f_globals)) not in self._seen:
            self._seen[id(code), id(frame.f_globals)] = code
            self._read_once(frame, mentions, is_users)
        for function in list(snapshot.functions.get(id(code), ())):
            if function not in self._started:
                self._start(function)
        variables = frame.f_locals
        for is_global, variable, path, use in mentions.paths:
            if is_global:
                continue
            value = variables.get(variable)
            read = snapshot.find(value)
            snapshot.follow(read, variable, path, use, mentions.writes)
            # An argument that the trace made holds only what is new, or in use already.
            is_elsewhere = variable not in variables or variable in mentions.assigned
            is_unknown = is_users and (is_elsewhere or (read is None and bool(path)))
            if use == "attributes" and is_unknown:
                snapshot.reflect()
            elif use == "type" and (
                is_unknown or issubclass(type(value), (TracedFloat, TracedHost))
            ):
                self._refuse_type(code)

    def _read_once(self, frame: types.FrameType, mentions: Mentions, is_users: bool) -> None:
        """What does not depend on the frame's arguments."""
        code, snapshot = frame.f_code, self.snapshot
        if mentions.reads_clock:
            raise Unreplayable("it reads the clock through `datetime64`", changes_state=True)
        is_special = code.co_name.startswith("__")
        snapshot.loosen([*mentions.loose, *[code.co_name] * is_special])
        snapshot.assign(mentions.assigned)
        self._nested.update(id(x) for x in code.co_consts if isinstance(x, types.CodeType))
        if is_users:
            if id(code) not in snapshot.functions and id(code) not in self._nested:
                self._find_functions(code)
            if mentions.reflects:
                snapshot.reflect()
            self.asks_id |= mentions.asks_id
            self.compares |= mentions.compares
            if mentions.asks_type:
                self._refuse_type(code)
        for is_global, variable, path, use in mentions.paths:
            if is_global:
                namespace = snapshot.root(frame.f_globals, "the globals")
                read = snapshot.part(namespace, steps.KEY, variable, variable)
                snapshot.follow(read, variable, path, use, mentions.writes)
                if is_users and path[:1] == ("modules",) and read.value is sys:
                    self._imports.add(frame.f_globals.get("__name__", ""))
        for name, level in mentions.imports:
            with contextlib.suppress(ImportError):
                package = frame.f_globals.get("__package__")
                whole = importlib.util.resolve_name("." * level + name, package)
                self._imports |= {whole, whole.partition(".")[0]}
        self._use_imports()

    def _find_functions(self, code: types.CodeType) -> None:
        """Searches the heap for a function that came by a way which the snapshot cannot follow."""
        for each in gc.get_referrers(code):
            if isinstance(each, types.FunctionType):
                self.snapshot.use(self.snapshot.root(each, code.co_name))

    def _start(self, function: Read) -> None:
        self._started.add(function)
        value, snapshot = function.value, self.snapshot
        snapshot.part(function, steps.FIELD, "__code__", function.name)
        snapshot.cells(function)
        for field in ("__defaults__", "__kwdefaults__"):
            if getattr(value, field):
                name = f"a default of {function.name}"
                snapshot.use(snapshot.part(function, steps.FIELD, field, name))

    def _follow_as_writer(self, frame: types.FrameType) -> None:
        """For code that calls a function in C, which may change a container that it is given."""
        if (id(frame.f_code), id(frame.f_globals)) in self._seen:
            variables, snapshot = frame.f_locals, self.snapshot
            for is_global, variable, path, use in mentions_of(frame.f_code).paths:
                value = (frame.f_globals if is_global else variables).get(variable)
                if read := snapshot.find(value):
                    snapshot.follow(read, variable, path, use, True)

    def _use_imports(self) -> None:
        for name in self._imports & sys.modules.keys():
            self._imports.remove(name)
            self.snapshot.use(self.snapshot.root(sys.modules[name], name))

    def _refuse_type(self, code: types.CodeType) -> None:
        if self.has_tracers:
            raise Unreplayable(
                f"{code.co_name} may call `type` on the tracer for an argument; use isinstance, "
                "or name the floats in static_argnames"
            )

    def _on_native_call(self, frame: types.FrameType, function: Any) -> None:
        owner, name = getattr(function, "__self__", None), function.__name__
        if function is print:
            self.muted = frame
            return
        if reaches_the_world(function):
            is_pure = False
        elif is_plain(function):
            if function.__module__ not in _READING_MODULES:
                self._follow_as_writer(frame)
            return
        elif issubclass(type(owner), type):
            return
        elif name == "seed" and frame.f_globals.get("__name__") == "random":
            is_pure = frame.f_locals.get("a") is not None
        elif read := self.snapshot.find(owner):
            kind = next((each for each in type(owner).__mro__ if name in vars(each)), object)
            is_pure = kind.__module__.partition(".")[0] in _TRANSPARENT
            if name not in _READERS:
                self.snapshot.writable.add(read)
            if name.startswith(("__reduce", "__getstate")):
                self.snapshot.open(read)
        else:
            return
        if not is_pure:
            raise Unreplayable(f"it calls `{function.__qualname__}`", changes_state=True)


def _watch_leaf(array: Array) -> None:
    """A parameter may move to other memory of another dtype, and stay the same object."""
    if array._history and array._history.leaf:
        watch(array)
