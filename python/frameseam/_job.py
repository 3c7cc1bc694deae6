"""Jobs: a source, a chain of operations, and a call that says where the result goes."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar, overload

from _frameseam import native

from . import _sources, _values
from ._arrays import DeviceFrames, Frames, UvMap
from ._calls import Call
from ._engines import Placement, place
from ._request import EMPTY, Request, describe_options
from ._results import File, Placeholders, Saved
from ._sources import Held, Picture, Source
from .errors import BadOptionsError, FrameseamError, IgnoredWarning

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .options import CompositeOptions, EncodingOptions, EngineOptions, SeamcarveOptions, SheetOptions

T = TypeVar("T")


class Chain:
    """Operations and their options, for any number of sources. It is parsed once, and it pickles.

    thumbnail = Chain().seamcarve(aspect="1:1", method="smart").composite(width=256)
    file = thumbnail("photo.jpg").encode("webp")
    """

    def __init__(self) -> None:
        self._request = EMPTY

    def composite(self, **options: Unpack[CompositeOptions]) -> Chain:
        """A chain that then does as `frameseam.composite`."""
        return self._then("composite", options)

    def seamcarve(self, **options: Unpack[SeamcarveOptions]) -> Chain:
        """A chain that then does as `frameseam.seamcarve`."""
        return self._then("seamcarve", options)

    def __call__(self, source: Source | Sequence[Picture]) -> Job:
        """The job that puts `source` through the chain."""
        return _job(source, self._request)

    def __repr__(self) -> str:
        return f"frameseam.Chain(){_describe(self._request)}"

    def _then(self, name: str, options: Mapping[str, Any]) -> Chain:
        chain = Chain()
        chain._request = self._request.then(name, options)
        return chain


class Job:
    """Work that has not started. It runs each time that a result is asked for, without the GIL.

    It comes from `composite`, `seamcarve` or a `Chain`. It pickles, unless its source is on a GPU.
    """

    def __init__(self, source: Held, request: Request) -> None:
        self._source = source
        self._request = request

    def composite(self, **options: Unpack[CompositeOptions]) -> Job:
        """A job that then does as `frameseam.composite`. Frames pass between the two in the backend's memory."""
        return Job(self._source, self._request.then("composite", options))

    def seamcarve(self, **options: Unpack[SeamcarveOptions]) -> Job:
        """A job that then does as `frameseam.seamcarve`. Frames pass between the two in the backend's memory."""
        return Job(self._source, self._request.then("seamcarve", options))

    def encode(self, format: str, **options: Unpack[EncodingOptions]) -> File:
        """The bytes of a file: gif, png, apng, webp, avif, jpeg, tiff, bmp, y4m, rgba, mp4, mov or webm."""
        return self._file(format, options).wait()

    async def encode_async(self, format: str, **options: Unpack[EncodingOptions]) -> File:
        """As `encode`, off the event loop. Cancelling the task stops the job."""
        return await self._file(format, options).wait_async()

    def save(
        self, path: str | os.PathLike[str], format: str | None = None, **options: Unpack[EncodingOptions]
    ) -> Saved:
        """Writes a file, in the format of its extension unless one is given.

        The file appears whole or not at all. One that it replaces gives it its owner and mode.
        """
        return self._saved(Path(path), format, options).wait()

    async def save_async(
        self, path: str | os.PathLike[str], format: str | None = None, **options: Unpack[EncodingOptions]
    ) -> Saved:
        """As `save`, off the event loop. Cancelling the task stops the job."""
        return await self._saved(Path(path), format, options).wait_async()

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

    def sheet(self, format: str = "png", name: str = "", **options: Unpack[SheetOptions]) -> tuple[File, str]:
        """A sprite sheet, and its atlas as Aseprite's JSON. The atlas calls the sheet `name`."""
        ending = native.Ending.sheet(self._request.parsed, str(format), _values.as_text(options), name)
        return self._call(ending, lambda made, warnings: (_file_of(made[0], warnings), made[1])).wait()

    def seam_map(self) -> File:
        """The seams of the last operation, as a PNG file for `use_map`. It serves every size up to that one."""
        return self._call(native.Ending(self._request.parsed, "seam_map"), _file_of).wait()

    def uv(self) -> UvMap:
        """Where each pixel of the result came from: (height, width, 3), with alpha too if there is padding.

        The first two channels are shares of the source's width and height, from 0 to 65,535.
        """
        return self._call(native.Ending(self._request.parsed, "uv"), _map_of).wait()

    def placeholders(self) -> Placeholders:
        """A ThumbHash, a BlurHash and the dominant colour of the first frame."""
        ending = native.Ending(self._request.parsed, "placeholders")
        return self._call(ending, lambda made, _: Placeholders._make(made)).wait()

    def __repr__(self) -> str:
        source = repr(self._source) if isinstance(self._source, str) else type(self._source).__name__
        return f"<frameseam.Job {source}{_describe(self._request)}>"

    def _lossless_file(self) -> bytes:
        """Its frames and their timing, for another job to read."""
        return bytes(self.encode("png", lossless=True))

    def _file(self, format: str, options: Mapping[str, Any]) -> Call[File]:
        return self._call(
            native.Ending.file(self._request.parsed, str(format), _values.as_text(options), None), _file_of
        )

    def _saved(self, path: Path, format: str | None, options: Mapping[str, Any]) -> Call[Saved]:
        if not format and not path.suffix:
            raise BadOptionsError(f"{path} has no extension, so it needs a `format`")
        ending = native.Ending.file(
            self._request.parsed, format or path.suffix[1:], _values.as_text(options), str(path)
        )
        return self._call(ending, lambda _, warnings: Saved(path, warnings))

    def _frames(self, device: object) -> Call[Frames | DeviceFrames]:
        placement = self._place(device)

        def label(made: tuple[Any, list[float]], warnings: list[Warning]) -> Frames | DeviceFrames:
            frames: Frames | DeviceFrames = DeviceFrames(made[0]) if placement.stays_on_gpu else made[0].view(Frames)
            frames.delays = made[1]
            frames.warnings = warnings
            return frames

        ending = native.Ending(self._request.parsed, "device_frames" if placement.stays_on_gpu else "frames")
        return self._call(ending, label, placement)

    def _place(self, device: object = None) -> Placement:
        runs_on = self._request.running.get("device")
        return place(self._request.engine, runs_on, device, _sources.gpu_of(self._source))

    def _call(
        self, ending: native.Ending, use: Callable[[Any, list[Warning]], T], placement: Placement | None = None
    ) -> Call[T]:
        placement = placement or self._place()
        task = self._request.task(self._source)
        warnings: list[Warning] = []
        if "delay" in self._request.running and isinstance(self._source, (bytes, str)):
            warnings.append(IgnoredWarning("`delay` has no effect on a source with its own timing; use `speed`"))

        def make(stop: native.Stop | None) -> tuple[T, list[Warning]]:
            result, issued = placement.engine().run(task, ending, stop)
            if isinstance(result, FrameseamError):
                raise result
            issued = [*warnings, *issued]
            return use(result, issued), issued

        return Call(make)


def _file_of(made: bytes, warnings: list[Warning]) -> File:
    file = File(made)
    file.warnings = warnings
    return file


def _map_of(made: Any, warnings: list[Warning]) -> UvMap:
    uv: UvMap = made.view(UvMap)
    uv.warnings = warnings
    return uv


def _job(source: Any, request: Request) -> Job:
    return Job(_sources.hold_joined(source) if request.running.get("join") else _sources.hold(source), request)


def _describe(request: Request) -> str:
    def shown(value: object) -> str:
        return repr(value) if isinstance(value, (str, int, float)) else "..."

    return "".join(
        f".{name}({', '.join(f'{option}={shown(value)}' for option, value in options.items())})"
        for name, options in request.links
    )


def composite(source: Source | Sequence[Picture], **options: Unpack[CompositeOptions]) -> Job:
    """A job that makes whole frames as a browser shows them, crops and resizes them, and adds effects, overlays and text.

    Colour is sRGB unless `color="keep"`. An array is (height, width), (height, width, channels) or
    (frames, height, width, channels). Options that take a picture take any source, or a job.
    """
    return _job(source, EMPTY.then("composite", options))


def seamcarve(source: Source | Sequence[Picture], **options: Unpack[SeamcarveOptions]) -> Job:
    """A job that resizes a picture or an animation by its content.

    Sources and colour are as for `composite`. `protect` and `remove` take a mask, a rectangle or a list of those,
    and `protect` also "auto".
    """
    return _job(source, EMPTY.then("seamcarve", options))


composite.__doc__ = f"{composite.__doc__}{describe_options('composite')}"
seamcarve.__doc__ = f"{seamcarve.__doc__}{describe_options('seamcarve')}"


class Info(NamedTuple):
    """What a source's headers say. Its size is the upright one."""

    format: str
    width: int
    height: int
    plays: int
    """How many times it plays; 0 is forever."""
    delays: list[float]
    """How long a browser shows each frame, in milliseconds. A still has one."""
    frames: int
    has_alpha: bool
    """Whether its pixels may be transparent."""
    placeholders: Placeholders | None = None
    """If they were asked for."""


def info(source: Source, *, placeholders: bool = False, **options: Unpack[EngineOptions]) -> Info:
    """Reads a source's headers. With `placeholders`, it also decodes the first frame."""
    job = _job(source, Request(engine={name: value for name, value in options.items() if value is not None}))
    read = job._call(native.Ending(EMPTY.parsed, "info"), lambda made, _: Info(*made)).wait()
    return read._replace(placeholders=job.placeholders()) if placeholders else read
