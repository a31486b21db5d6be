"""Performance counters for a program's own code regions, through libhwperf. See hwperf(3).

    with hwperf.region("tracking"):
        ...

    @hwperf.region
    def fit():
        ...

A region belongs to the thread that begins it, and regions must nest. So one must not be open
across an `await` or a `yield`.
"""

import collections
import ctypes
import functools
import inspect
import os

__all__ = ["Error", "Totals", "init", "read", "region", "write_report"]

# Calls are short, and letting go of the interpreter's lock would add a wait to each region.
_library = ctypes.PyDLL("libhwperf.so.1")


class Error(Exception):
    """A call of the library failed. `status` is its negative enum hwperf_status, or None."""

    def __init__(self, message, status=None):
        super().__init__(message)
        self.status = status


Totals = collections.namedtuple("Totals", "calls inclusive exclusive")


class _Options(ctypes.Structure):
    _fields_ = [
        ("events", ctypes.c_char_p),
        ("sample", ctypes.c_char_p),
        ("report", ctypes.c_char_p),
        ("warmup", ctypes.c_uint64),
        ("jitter", ctypes.c_uint32),
        ("keep_calls", ctypes.c_uint32),
    ]


_library.hwperf_error.restype = ctypes.c_char_p
_library.hwperf_region_handle.restype = ctypes.c_void_p
_library.hwperf_init_sized.argtypes = [ctypes.POINTER(_Options), ctypes.c_size_t]
_enter = _library.hwperf_region_enter
_leave = _library.hwperf_region_leave


def _failure(status=None):
    return Error(_library.hwperf_error().decode(errors="replace"), status)


def _check(status):
    if status:
        raise _failure(status)


def _encoded(text):
    if text is None:
        return None
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError("embedded null byte")
    return encoded


class _Region:
    __slots__ = ("_handle",)

    def __init__(self, name):
        self._handle = ctypes.c_void_p(_library.hwperf_region_handle(_encoded(name)))
        if not self._handle:
            raise _failure()

    # Measuring must not stop the program. The report tells of calls that were refused or unpaired.
    def __enter__(self):
        _enter(self._handle)
        return self

    def __exit__(self, *exception):
        _leave(self._handle)

    def __call__(self, function):
        if (
            inspect.isgeneratorfunction(function)
            or inspect.iscoroutinefunction(function)
            or inspect.isasyncgenfunction(function)
        ):
            raise TypeError("a region cannot span a yield or an await; put it inside the function")

        @functools.wraps(function)
        def measured(*arguments, **keywords):
            with self:
                return function(*arguments, **keywords)

        return measured


def region(name):
    """A context manager and a decorator. As a bare decorator, it takes the function's name."""
    if callable(name):
        return _Region(name.__qualname__)(name)
    return _Region(name)


def init(events=None, sample=None, report=None, warmup=0, jitter=False, keep_calls=False):
    """Optional, and only before the first region. HWPERF_EVENTS and the like override these."""
    if warmup < 0:
        raise ValueError("warmup cannot be negative")
    options = _Options(
        _encoded(events), _encoded(sample), _encoded(report), warmup, bool(jitter), bool(keep_calls)
    )
    _check(_library.hwperf_init_sized(options, ctypes.sizeof(options)))


def read(name, event=None):
    """The region's ended calls in all threads: of a counted event, or else in nanoseconds."""
    totals = (ctypes.c_uint64 * len(Totals._fields))()
    _check(_library.hwperf_region_read(_encoded(name), _encoded(event), totals))
    return Totals(*totals)


def write_report(path):
    """Writes a report now, to exactly that file."""
    _check(_library.hwperf_write_report(_encoded(path)))
