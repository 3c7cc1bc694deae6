"""The process's engines and GPUs. Jobs with the same settings share an engine, and so its pools and budgets."""

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from _frameseam import native

from ._calls import stop_on_signals
from ._schema import Options
from .errors import BadOptionsError

#: The oldest engine is let go beyond this, so that a limit which varies from job to job costs no memory.
MOST_ENGINES = 16

#: By their process and settings. Those that a forked child inherits are never used.
_engines: dict[tuple[int, str], native.Engine] = {}

os.register_at_fork(
    before=native.before_fork,
    after_in_parent=native.after_fork_in_parent,
    after_in_child=native.after_fork_in_child,
)


class Placement(NamedTuple):
    """Where a job runs, and whether its tensors stay on the GPU."""

    settings: Options
    stays_on_gpu: bool

    def engine(self) -> native.Engine:
        """It is made when it is first needed, which may start CUDA."""
        key = os.getpid(), repr(sorted(self.settings.items()))
        if (engine := _engines.get(key)) is None:
            engine = _engines.setdefault(key, native.Engine(self.settings))
            for oldest in list(_engines)[:-MOST_ENGINES]:
                _engines.pop(oldest, None)
        return engine


def place(settings: Options, device: object, source_gpu: int | None) -> Placement:
    """For a job with these options, whose source may be on a GPU."""
    wanted = source_gpu if device is None else _gpu_named(device)
    if source_gpu is not None and wanted not in (None, source_gpu):
        raise BadOptionsError(f"the source is on cuda:{source_gpu}, but the device is cuda:{wanted}")
    gpu = source_gpu if wanted is None else wanted
    backend = "cuda" if gpu is not None else "auto" if device is None else "cpu"
    return Placement({"backend": backend, "gpu": gpu or 0, **settings}, stays_on_gpu=wanted is not None)


def _gpu_named(device: object) -> int | None:
    name = str(device)
    if name == "cpu":
        return None
    if name == "cuda":
        torch = sys.modules.get("torch")
        return int(torch.cuda.current_device()) if torch and torch.cuda.is_initialized() else 0
    if numbered := re.fullmatch(r"(?:cuda:)?([0-9]{1,9})", name):
        return int(numbered[1])
    raise BadOptionsError(f'device: expected "cpu", "cuda", "cuda:N" or a number, not {device!r}')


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
