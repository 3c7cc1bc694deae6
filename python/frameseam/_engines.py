"""The process's engines and GPUs. Jobs with the same settings share an engine, and so its pools and budgets."""

import os
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

from _frameseam import native

from ._calls import stop_on_signals
from ._memo import remembered
from .errors import BadOptionsError

Options = dict[str, Any]

#: The oldest engine is let go beyond this, so that a limit which varies from job to job costs no memory.
MAX_ENGINES = 16

#: By their process and settings. Those that a forked child inherits are never used.
_engines: dict[tuple[int, str], native.Engine] = {}

os.register_at_fork(
    before=native.before_fork,
    after_in_parent=native.after_fork_in_parent,
    after_in_child=native.after_fork_in_child,
)


class Placement:
    """Where a job runs, and whether its tensors stay on the GPU."""

    def __init__(self, settings: Options, gpu: int, stays_on_gpu: bool) -> None:
        self._settings = settings
        self._gpu = gpu
        self._name = repr((gpu, sorted(settings.items())))
        self.stays_on_gpu = stays_on_gpu

    def engine(self) -> native.Engine:
        """It is made when it is first needed, which may start CUDA."""
        key = os.getpid(), self._name
        if (engine := _engines.get(key)) is None:
            engine = _engines.setdefault(key, native.Engine(self._settings, self._gpu))
            for oldest in list(_engines)[:-MAX_ENGINES]:
                _engines.pop(oldest, None)
        return engine


def place(settings: Options, runs_on: object, result_on: object, source_gpu: int | None) -> Placement:
    """For a job whose `device` is `runs_on`. Its ending may name another, and its source may be on a GPU."""
    return _place(_name_of(runs_on), _name_of(result_on), source_gpu, **settings)


def _name_of(device: object) -> str | None:
    name = None if device is None else str(device)
    torch = sys.modules.get("torch") if name == "cuda" else None
    return f"cuda:{torch.cuda.current_device()}" if torch and torch.cuda.is_initialized() else name


@remembered
def _place(runs_on: str | None, result_on: str | None, source_gpu: int | None, /, **settings: object) -> Placement:
    named = [name for name in (result_on, runs_on) if name is not None]
    gpus = {_number_of(name) for name in named if name != "cpu"} | ({source_gpu} - {None})
    if len(gpus) > 1:
        source = "" if source_gpu is None else f", and its source is on cuda:{source_gpu}"
        raise BadOptionsError(f"a job has one GPU, but this one asks for {' and '.join(named)}{source}")
    backend = "cuda" if gpus else "cpu" if named else "auto"
    stays_on_gpu = named[0] != "cpu" if named else source_gpu is not None
    return Placement({"backend": backend, **settings}, min(filter(None, gpus), default=0), stays_on_gpu)


def _number_of(gpu: str) -> int:
    if named := re.fullmatch(r"cuda|(?:cuda:)?([0-9]{1,9})", gpu):
        return int(named[1] or 0)
    raise BadOptionsError(f'`device`: expected "cpu", "cuda", "cuda:N" or a number, not {gpu!r}')


def _own_engines() -> list[native.Engine]:
    return [engine for (process, _), engine in _engines.copy().items() if process == os.getpid()]


class Memory(NamedTuple):
    """Bytes that the process's engines have taken from the driver. What is idle is kept for reuse."""

    device_in_use: int
    device_idle: int
    pinned_in_use: int
    pinned_idle: int


def memory() -> Memory:
    """What frameseam holds of GPU and pinned memory. PyTorch's and CuPy's own counts leave it out."""
    each = [[*device, *pinned] for device, pinned in (engine.memory() for engine in _own_engines())]
    return Memory(*(sum(counts[field] for counts in each) for field in range(len(Memory._fields))))


def trim() -> None:
    """Gives idle GPU and pinned memory back to the driver."""
    for engine in _own_engines():
        engine.trim()


class Device(NamedTuple):
    """A GPU. Its memory is in bytes."""

    name: str
    memory: int
    capability: tuple[int, int]
    multiprocessors: int


def devices() -> list[Device]:
    """The GPUs, in the order of their numbers. This starts CUDA. If there is none, `NoDeviceError` says why."""
    return [Device(*card) for card in native.devices()]


def download_dinov2() -> Path:
    """Fetches the model of `subjects="dinov2"`, 88 MB, into Hugging Face's cache unless it is there.

    Gives its folder. Nothing else in frameseam uses the network.
    """
    return native.download_dinov2(stop_on_signals())
