"""The one place that sets numba's options and its cache."""

import hashlib
import logging
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_STEP_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_ROOT = Path(__file__).parent.parent
_OWN_IMPORT = re.compile(rb"^from ((?:refdb|assign)[\w.]*) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile on first call, cached on disk, for Python to call from any number of threads."""
    users_setting = numba.config.CACHE_DIR
    home = os.environ.get("CONSPEC_CACHE") or platformdirs.user_cache_dir("conspec")
    numba.config.CACHE_DIR = str(Path(home) / "kernels" / _source_digest(function.__module__))
    try:
        options = {"nogil": True, "cache": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        return cast(Function, numba.njit(**options)(function))
    finally:
        numba.config.CACHE_DIR = users_setting


def step(function: Function) -> Function:
    """A part of a kernel. It may not allocate or return arrays, and so pays for no reference counts."""
    return cast(Function, register_jitable(**_STEP_OPTIONS)(function))


def inlined_step(function: Function) -> Function:
    """A step of a hot loop, where a call would cost more than a copy of its code."""
    return cast(Function, register_jitable(**_STEP_OPTIONS, forceinline=True)(function))


@cache
def _source_digest(module: str) -> str:
    """Hash a module with those that it imports from: numba's own cache misses edits to them."""
    digest = hashlib.sha256()
    modules = [module]
    for name in modules:
        path = _ROOT.joinpath(*name.split(".")).with_suffix(".py")
        if path.is_file():
            source = path.read_bytes()
            digest.update(source)
            modules += sorted({found.decode() for found in _OWN_IMPORT.findall(source)} - set(modules))
    return digest.hexdigest()[:16]


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Tell the user why the first run is slow."""

    told = False

    def on_start(self, compiling: Any) -> None:
        if not self.told and compiling.data["dispatcher"].py_func.__module__.startswith(("refdb", "assign")):
            self.told = True
            logging.getLogger("conspec").info("Compiling for this computer. This happens once.")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
