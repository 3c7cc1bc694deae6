"""Jobs: a source, a chain of operations, and a call that says where the result goes."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from _frameseam import native

from . import _sources
from ._arrays import DeviceFrames, Frames
from ._calls import Call
from ._engines import Placement, place
from ._plan import EMPTY, SORTERS, Plan, file_ending
from ._schema import FORMATS, Sorter
from ._sources import Held, Source
from .errors import BadOptionsError, FrameseamError, IgnoredWarning

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .options import CompositeOptions, EncodingOptions, EngineOptions, SeamcarveOptions, SheetOptions

T = TypeVar("T")

_FRAMES, _DEVICE_FRAMES = native.Ending("frames"), native.Ending("device_frames")
_SHEET_OPTIONS = Sorter("sheet", "encoding")
_INFO_OPTIONS = Sorter("engine")


class Chain:
    """Operations and their options, for any number of sources. It is parsed once, and it pickles.

    thumbnail = Chain().seamcarve(aspect="1:1", method="smart").composite(width=256)
    file = thumbnail("photo.jpg").encode("webp")
    """

    def __init__(self) -> None:
        self._plan = EMPTY

    def composite(self, **options: Unpack[CompositeOptions]) -> Chain:
        """A chain that then does as `frameseam.composite`."""
        return self._then("composite", options)

    def seamcarve(self, **options: Unpack[SeamcarveOptions]) -> Chain:
        """A chain that then does as `frameseam.seamcarve`."""
        return self._then("seamcarve", options)

    def __call__(self, source: Source | Sequence[Source]) -> Job:
        """The job that puts `source` through the chain."""
        return _job(source, self._plan)

    def __repr__(self) -> str:
        return f"frameseam.Chain(){_describe(self._plan)}"

    def _then(self, name: str, options: Mapping[str, Any]) -> Chain:
        chain = Chain()
        chain._plan = self._plan.then(name, options)
        return chain


class Job:
    """Work that has not started. It runs each time that a result is asked for, without the GIL.

    It comes from `composite`, `seamcarve` or a `Chain`. It pickles, unless its source is on a GPU.
    """

    def __init__(self, source: Held, plan: Plan) -> None:
        self._source = source
        self._plan = plan

    def composite(self, **options: Unpack[CompositeOptions]) -> Job:
        """A job that then does as `frameseam.composite`. Frames pass between the two in the backend's memory."""
        return Job(self._source, self._plan.then("composite", options))

    def seamcarve(self, **options: Unpack[SeamcarveOptions]) -> Job:
        """A job that then does as `frameseam.seamcarve`. Frames pass between the two in the backend's memory."""
        return Job(self._source, self._plan.then("seamcarve", options))

    def encode(self, format: str, **options: Unpack[EncodingOptions]) -> bytes:
        """The bytes of a file: gif, png, apng, webp, jpeg, tiff, bmp, y4m or rgba."""
        return self._file(format, options).wait()

    async def encode_async(self, format: str, **options: Unpack[EncodingOptions]) -> bytes:
        """As `encode`, off the event loop. Cancelling the task stops the job."""
        return await self._file(format, options).wait_async()

    def save(self, path: str | os.PathLike[str], format: str | None = None, **options: Unpack[EncodingOptions]) -> None:
        """Writes a file, in the format of its extension unless one is given.

        The file appears whole or not at all. One that it replaces gives it its owner and mode.
        """
        self._saved(Path(path), format, options).wait()

    async def save_async(
        self, path: str | os.PathLike[str], format: str | None = None, **options: Unpack[EncodingOptions]
    ) -> None:
        """As `save`, off the event loop. Cancelling the task stops the job."""
        await self._saved(Path(path), format, options).wait_async()

    @overload
    def frames(self, device: Literal["cpu"]) -> Frames: ...
    @overload
    def frames(self, device: None = None) -> Frames | Any: ...
    @overload
    def frames(self, device: object) -> Frames | DeviceFrames: ...
    def frames(self, device: object = None) -> Frames | DeviceFrames:
        """Every frame, as RGBA: (frames, height, width, 4).

        They are left on `device`, or else on the job's, or else where its source is.
        """
        return self._frames(device).wait()

    async def frames_async(self, device: object = None) -> Frames | DeviceFrames:
        """As `frames`, off the event loop. Cancelling the task stops the job."""
        return await self._frames(device).wait_async()

    def sheet(self, format: str = "png", name: str = "", **options: Unpack[SheetOptions]) -> tuple[bytes, str]:
        """A sprite sheet, and its atlas as Aseprite's JSON. The atlas calls the sheet `name`."""
        groups = _SHEET_OPTIONS.sort(options)
        encoding, warnings = self._plan.encoding_for(format, groups["encoding"])
        ending = native.Ending.sheet(groups["sheet"], encoding, name or f"sheet.{encoding['format']}")
        return self._call(ending, lambda made: (made[0], made[1]), warnings).wait()

    def seam_map(self) -> bytes:
        """The seams of the last operation, as a PNG file for `use_map`. It serves every size up to that one."""
        return self._call(native.Ending("seam_map"), bytes).wait()

    def uv(self) -> NDArray[np.uint16]:
        """Where each pixel of the result came from: (height, width, 3), with alpha too if there is padding.

        The first two channels are shares of the source's width and height, from 0 to 65,535.
        """
        return self._call(native.Ending("uv"), np.asarray).wait()

    def __repr__(self) -> str:
        source = repr(self._source) if isinstance(self._source, str) else type(self._source).__name__
        return f"<frameseam.Job {source}{_describe(self._plan)}>"

    def _file(self, format: str, options: Mapping[str, Any]) -> Call[bytes]:
        encoding, warnings = self._plan.encoding_for(format, options)
        return self._call(file_ending(**encoding), bytes, warnings)

    def _saved(self, path: Path, format: str | None, options: Mapping[str, Any]) -> Call[None]:
        if not format and not path.suffix:
            raise BadOptionsError(f"{path} has no extension, so it needs a format: {', '.join(FORMATS)}")
        encoding, warnings = self._plan.encoding_for(format or path.suffix[1:], options)
        return self._call(native.Ending.saved(encoding, str(path)), lambda _: None, warnings)

    def _frames(self, device: object) -> Call[Frames | DeviceFrames]:
        placement = self._place(device)

        def label(made: tuple[Any, list[float]]) -> Frames | DeviceFrames:
            frames: Frames | DeviceFrames = DeviceFrames(made[0]) if placement.stays_on_gpu else made[0].view(Frames)
            frames.delays = made[1]
            return frames

        ending = _DEVICE_FRAMES if placement.stays_on_gpu else _FRAMES
        return self._call(ending, label, self._plan.idle("frames"), placement)

    def _place(self, device: object = None) -> Placement:
        runs_on = self._plan.running.get("device")
        return place(self._plan.engine, runs_on, device, _sources.gpu_of(self._source))

    def _call(
        self,
        ending: native.Ending,
        use: Callable[[Any], T],
        warnings: Sequence[Warning] = (),
        placement: Placement | None = None,
    ) -> Call[T]:
        placement = placement or self._place()
        task = self._plan.task(self._source)
        if "delay" in self._plan.running and isinstance(self._source, (bytes, str)):
            warnings = [*warnings, IgnoredWarning("delay has no effect on a source with its own timing; speed does")]

        def make(stop: native.Stop | None) -> tuple[T, list[Warning]]:
            result, issued = placement.engine().run(task, ending, stop)
            if isinstance(result, FrameseamError):
                raise result
            return use(result), [*warnings, *issued]

        return Call(make)


def _job(source: Any, plan: Plan) -> Job:
    return Job(_sources.hold_joined(source) if plan.running.get("join") else _sources.hold(source), plan)


def _describe(plan: Plan) -> str:
    def shown(value: object) -> str:
        return repr(value) if isinstance(value, (str, int, float)) else "..."

    return "".join(
        f".{name}({', '.join(f'{option}={shown(value)}' for option, value in options.items())})"
        for name, options in plan.links
    )


def composite(source: Source | Sequence[Source], **options: Unpack[CompositeOptions]) -> Job:
    """A job that makes whole frames as a browser shows them, and turns, crops, resizes and overlays them.

    Colour is sRGB unless `color="keep"`. An array is (height, width), (height, width, channels) or
    (frames, height, width, channels). Options that take a picture take any source.
    """
    return _job(source, EMPTY.then("composite", options))


def seamcarve(source: Source | Sequence[Source], **options: Unpack[SeamcarveOptions]) -> Job:
    """A job that resizes a picture or an animation by its content.

    Sources and colour are as for `composite`. `protect` and `remove` take a mask, a rectangle "WxH+X+Y" or a list of
    those, and `protect` also "auto".
    """
    return _job(source, EMPTY.then("seamcarve", options))


composite.__doc__ = f"{composite.__doc__}{SORTERS['composite'].help()}"
seamcarve.__doc__ = f"{seamcarve.__doc__}{SORTERS['seamcarve'].help()}"


class Info(NamedTuple):
    """What a source's headers say. Its size is the upright one."""

    format: str
    width: int
    height: int
    plays: int
    """How many times it plays; 0 is forever."""
    delays: list[float]
    """How long a browser shows each frame, in milliseconds. A still has one."""


def info(source: Source, **options: Unpack[EngineOptions]) -> Info:
    """Reads a source's headers."""
    job = _job(source, Plan(engine=_INFO_OPTIONS.sort(options)["engine"]))
    return job._call(native.Ending("info"), Info._make).wait()
