"""`@kernel`: numba's `njit`, with a cache of the compiled code that can be trusted.

numba's own `cache=True` fails at import if the package and the home folder are both read-only,
misses changes to a helper or a constant in another file, and lets processes write its index at
the same time.
"""

import ast
import hashlib
import os
import stat
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, Self, TypeVar, overload

from numba import njit
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.compiler_lock import global_compiler_lock

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Use as `@kernel`, or with `njit`'s options as `@kernel(error_model="numpy")`."""
    if function is None:
        return partial(kernel, **options)
    dispatcher = njit(**{"no_cfunc_wrapper": True, **options})(function)
    if dispatcher is not function:  # NUMBA_DISABLE_JIT leaves it as it is.
        dispatcher.compile = partial(_compile, dispatcher, dispatcher.compile)
    return dispatcher


def _compile(dispatcher: Any, compile_or_load: Callable[[Any], Any], signature: Any) -> Any:
    """One process compiles at a time, so the others find its work in the cache."""
    from filelock import FileLock

    with global_compiler_lock, ExitStack() as stack:
        # With no folder to write in, or no lock to be had, the kernel is compiled uncached.
        with suppress(RuntimeError, OSError):
            stored = _Cache(dispatcher.py_func)
            lock = Path(stored.cache_path, f"{dispatcher.py_func.__name__}.lock")
            stack.enter_context(FileLock(lock, timeout=300, is_singleton=True))
            dispatcher._cache = stored
        return compile_or_load(signature)


class _TemporaryLocator:
    """numba's last choice of a folder. The cache holds pickles, so it must be this user's alone."""

    def __init__(self, folder: Path, source: str) -> None:
        self._folder, self._py_file = folder, source

    @classmethod
    def from_function(cls, function: Any, source: str) -> Self | None:
        user = os.getuid() if hasattr(os, "getuid") else None  # Windows gives each user their own.
        folder = Path(tempfile.gettempdir(), f"fanfold-kernels-{user}")
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
        private = found.st_uid == user and found.st_mode == stat.S_IFDIR | 0o700
        return cls(folder, source) if private or user is None else None

    def ensure_cache_path(self) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return self._py_file

    def get_disambiguator(self) -> str:
        return hashlib.sha256(self._py_file.encode()).hexdigest()[:8]


class _Files(CompileResultCacheImpl):
    """Named after all the source that a kernel can reach, so that old code is never found."""

    _locator_classes = [*CompileResultCacheImpl._locator_classes, _TemporaryLocator]  # noqa: RUF012

    def __init__(self, function: Any) -> None:
        self._digest = _source_digest(function.__module__)
        super().__init__(function)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return super().get_filename_base(f"{fullname}-{self._digest}", abiflags)


class _Cache(FunctionCache):
    _impl_class = _Files

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full disk costs only the next run's time.
            super().save_overload(signature, compiled)


@cache
def _source_digest(module: str) -> str:
    """Of a module and of all that it imports from its own package, directly or not."""
    package, sources, waiting = module.partition(".")[0], {}, [module]
    while waiting:
        name = waiting.pop()
        path = getattr(sys.modules.get(name), "__file__", None)
        if path and name.partition(".")[0] == package and name not in sources:
            sources[name] = Path(path).read_bytes()
            waiting += _imported(sources[name])
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:12]


def _imported(source: bytes) -> list[str]:
    names = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return names
