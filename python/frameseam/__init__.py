"""GIF compositing, seam carving and tensors for models, on NVIDIA GPUs or the CPU.

    small = frameseam.composite("in.gif", width="50%").encode("gif")
    frames = frameseam.seamcarve(photo, aspect="1:1", method="smart").frames()
    images = frameseam.load_images(files, size=224, device="cuda", random_crop=True, flip=0.5)
    clips = frameseam.load_clips(files, frames=8, size=(224, 224), device="cuda")

An option has the name of its flag in the `frameseam` command, with underscores.
"""

import importlib as _importlib
import typing as _typing

from _frameseam import native as _native

from ._arrays import Clips, DeviceClips, DeviceFrames, DeviceImages, Frames, Images, UvMap
from ._clips import load_clips, load_clips_async
from ._engines import Device, Memory, devices, download_dinov2, memory, trim
from ._files import encode_many, encode_many_async
from ._images import load_images, load_images_async
from ._job import Chain, Info, Job, composite, info, seamcarve
from ._loader import ImageLoader
from ._presets import preset
from ._results import File, Files, Placeholders, Placements, Saved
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
    "DeviceImages",
    "DeviceLostError",
    "EmptyMaskWarning",
    "File",
    "Files",
    "Frames",
    "FramesDroppedWarning",
    "FrameseamError",
    "FrameseamWarning",
    "GpuFailedWarning",
    "IgnoredWarning",
    "ImageLoader",
    "Images",
    "Info",
    "InternalError",
    "IoError",
    "Job",
    "LimitError",
    "Memory",
    "NoDeviceError",
    "NotFoundError",
    "OutOfMemoryError",
    "Placeholders",
    "Placements",
    "ProtectionCrossedWarning",
    "QualityReducedWarning",
    "Saved",
    "SkippedWarning",
    "Source",
    "SubjectDamagedWarning",
    "TimedOutError",
    "UvMap",
    "composite",
    "devices",
    "download_dinov2",
    "encode_many",
    "encode_many_async",
    "info",
    "load_clips",
    "load_clips_async",
    "load_images",
    "load_images_async",
    "memory",
    "preset",
    "seamcarve",
    "trim",
]

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports a module when it is first named. Ray is optional, and slow to import."""
        if name in ("options", "ray"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
