"""GIF compositing, seam carving and clips for models, on NVIDIA GPUs or the CPU.

    small = frameseam.composite("in.gif", width="50%").encode("gif")
    frames = frameseam.seamcarve(photo, aspect="1:1", method="smart").frames()
    clips = frameseam.load_clips(files, frames=8, size=(224, 224), device="cuda")

An option has the name of its flag in the `frameseam` command, with underscores.
"""

import importlib as _importlib
import typing as _typing

from _frameseam import native as _native

from ._arrays import Clips, DeviceClips, DeviceFrames, Frames
from ._clips import load_clips, load_clips_async
from ._engines import Device, Memory, devices, download_dinov2, memory, trim
from ._job import Chain, Info, Job, composite, info, seamcarve
from ._sources import Source
from .errors import (
    BadInputError,
    BadOptionsError,
    CannotFitError,
    ColorsReducedWarning,
    DamagedWarning,
    DeviceError,
    DeviceLostError,
    EmptyMaskWarning,
    FramesDroppedWarning,
    FrameseamError,
    FrameseamWarning,
    GpuFailedWarning,
    IgnoredWarning,
    InternalError,
    IoError,
    LimitError,
    NoDeviceError,
    NotFoundError,
    OutOfMemoryError,
    ProtectionCrossedWarning,
    QualityReducedWarning,
    SkippedWarning,
    SubjectDamagedWarning,
    TimedOutError,
)

__version__: str = _native.VERSION

__all__ = [
    "BadInputError",
    "BadOptionsError",
    "CannotFitError",
    "Chain",
    "Clips",
    "ColorsReducedWarning",
    "DamagedWarning",
    "Device",
    "DeviceClips",
    "DeviceError",
    "DeviceFrames",
    "DeviceLostError",
    "EmptyMaskWarning",
    "Frames",
    "FramesDroppedWarning",
    "FrameseamError",
    "FrameseamWarning",
    "GpuFailedWarning",
    "IgnoredWarning",
    "Info",
    "InternalError",
    "IoError",
    "Job",
    "LimitError",
    "Memory",
    "NoDeviceError",
    "NotFoundError",
    "OutOfMemoryError",
    "ProtectionCrossedWarning",
    "QualityReducedWarning",
    "SkippedWarning",
    "Source",
    "SubjectDamagedWarning",
    "TimedOutError",
    "composite",
    "devices",
    "download_dinov2",
    "info",
    "load_clips",
    "load_clips_async",
    "memory",
    "seamcarve",
    "trim",
]

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports a module when it is first named. Ray is optional, and slow to import."""
        if name in ("options", "ray"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
