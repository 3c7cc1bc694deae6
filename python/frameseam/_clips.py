"""Files to one tensor, for a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from _frameseam import native

from ._arrays import Clips, DeviceClips
from ._batch import Batch, Report
from ._calls import Call
from ._engines import Placement, place
from ._job import Job
from ._memo import remembered
from ._request import Request, describe_options, split
from ._sources import Source
from .errors import BadOptionsError, FrameseamError, SkippedWarning

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .options import ClipOptions


class Loader:
    """The form of a batch of clips and the way to it, for any number of batches."""

    def __init__(self, frames: int, size: int | Sequence[int], options: Mapping[str, Any]) -> None:
        form, running, engine = split(options, frozenset({"delay"}))
        form |= {name: _each(form[name], 3) for name in ("mean", "std") if form.get(name) is not None}
        dtype = _dtype_name("uint8" if form.get("dtype") is None else form["dtype"])
        self.form, parsed = native.Form.parse(form | {"dtype": dtype, "frames": frames, "size": _each(size, 2)})
        self.request = Request(parsed, running=running, engine=engine)

    def place(self, batch: Batch, device: object) -> Placement:
        """Where the batch is loaded."""
        if len(batch.gpus) > 1:
            raise BadOptionsError("the sources are on several GPUs")
        placement = place(self.request.engine, device, None, min(batch.gpus, default=None))
        if not placement.stays_on_gpu and self.form.dtype == "bfloat16":
            raise BadOptionsError("`dtype`: numpy has no bfloat16, so it is only for clips on a GPU")
        return placement

    def load(
        self, batch: Batch, placement: Placement, stop: native.Stop | None
    ) -> tuple[Clips | DeviceClips, list[Report]]:
        """The tensor, and how each source has fared."""
        if placement.stays_on_gpu:
            array, reports = placement.engine().device_clips(batch.tasks, self.form, stop)
            return DeviceClips(array), batch.complete(reports)
        tensor, reports = placement.engine().clips(batch.tasks, self.form, stop)
        return Clips((len(reports), *self.form.shape), self.form.dtype, tensor), batch.complete(reports)

    def call(self, sources: Iterable[Source | Job], device: object) -> Call[Clips | DeviceClips]:
        """The tensor, with its errors. Warnings name their source by its index."""
        batch = Batch(sources, self.request)
        placement = self.place(batch, device)

        def make(stop: native.Stop | None) -> tuple[Clips | DeviceClips, list[Warning]]:
            clips, reports = self.load(batch, placement, stop)
            clips.errors = {}
            issued: list[Warning] = []
            for index, (result, warnings) in enumerate(reports):
                if isinstance(result, FrameseamError):
                    clips.errors[index] = result
                    issued.append(SkippedWarning(f"clip {index} is all zeros: {result}"))
                issued += [type(warning)(f"clip {index}: {warning}") for warning in warnings]
            return clips, issued

        return Call(make)


@remembered
def _loader(frames: int, size: int | Sequence[int], /, **options: Any) -> Loader:
    return Loader(frames, size, options)


def _each(value: Any, count: int) -> list[Any]:
    """A list of Python's own numbers, from any kind of sequence or from one number for all."""
    return [np.asarray(item).tolist() for item in (value if isinstance(value, Iterable) else [value] * count)]


def _dtype_name(dtype: Any) -> str:
    """Of a name, or of a type of numpy's or PyTorch's."""
    return str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")


@overload
def load_clips(
    sources: Iterable[Source | Job],
    frames: int = 8,
    size: int | Sequence[int] = (224, 224),
    device: Literal["cpu"] = "cpu",
    **options: Unpack[ClipOptions],
) -> Clips: ...
@overload
def load_clips(
    sources: Iterable[Source | Job],
    frames: int = 8,
    size: int | Sequence[int] = (224, 224),
    device: object = ...,
    **options: Unpack[ClipOptions],
) -> Clips | DeviceClips: ...
def load_clips(
    sources: Iterable[Source | Job],
    frames: int = 8,
    size: int | Sequence[int] = (224, 224),
    device: object = "cpu",
    **options: Unpack[ClipOptions],
) -> Clips | DeviceClips:
    """One tensor with an RGB clip for each source: by default (clips, frames, height, width, 3), of uint8.

    A clip has exactly `frames` frames, evenly spaced in time; a still is repeated. They are scaled to cover `size`,
    which is (height, width), cropped, and laid on black. A source may be a job, such as one with a crop of its own.

    A source that fails leaves zeros, gets a `SkippedWarning`, and is in the result's `errors` by its index. A GPU
    that fails or is full raises.

    With `device="cuda"` the work runs on the GPU and the tensor stays there. With `"cpu"` CUDA is not started,
    unless `backend` asks for it.
    """
    return _loader(frames, size, **options).call(sources, device).wait()


async def load_clips_async(
    sources: Iterable[Source | Job],
    frames: int = 8,
    size: int | Sequence[int] = (224, 224),
    device: object = "cpu",
    **options: Unpack[ClipOptions],
) -> Clips | DeviceClips:
    """As `load_clips`, off the event loop. Cancelling the task stops the work."""
    return await _loader(frames, size, **options).call(sources, device).wait_async()


load_clips.__doc__ = f"{load_clips.__doc__}{describe_options('clips', 'frames', 'size')}"
