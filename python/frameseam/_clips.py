"""Files to one tensor, for a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

from _frameseam import native

from . import _values
from ._arrays import Clips, DeviceClips
from ._batch import Batch, to_issue
from ._calls import Call
from ._job import Job
from ._memo import remembered
from ._request import Request, describe_options, split
from ._sources import Source
from .errors import BadOptionsError

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .options import ClipOptions


class ClipForm:
    """The form of a batch of clips and the way to it, for any number of batches."""

    def __init__(self, frames: int, size: int | Sequence[int], options: Mapping[str, Any]) -> None:
        form, running, engine = split(options, frozenset({"delay"}))
        self.native, parsed = native.Form.parse(_values.tensor_options(form | {"size": size}) | {"frames": frames})
        self.request = Request(parsed, running=running, engine=engine)

    def call(self, sources: Iterable[Source | Job], device: object) -> Call[Clips | DeviceClips]:
        """The tensor, with its errors. Warnings name their source by its index."""
        batch = Batch(sources, self.request)
        placement = batch.place(device)
        if not placement.stays_on_gpu and self.native.dtype == "bfloat16":
            raise BadOptionsError("`dtype`: numpy has no bfloat16, so it is only for clips on a GPU")

        def make(stop: native.Stop | None) -> tuple[Clips | DeviceClips, list[Warning]]:
            clips: Clips | DeviceClips
            if placement.stays_on_gpu:
                array, notes = placement.engine().device_clips(batch.tasks, self.native, stop)
                clips = DeviceClips(array)
            else:
                tensor, notes = placement.engine().clips(batch.tasks, self.native, stop)
                clips = Clips((len(batch.tasks), *self.native.shape), self.native.dtype, tensor)
            batch.record(notes, clips)
            return clips, to_issue(clips, "clip", "all zeros")

        return Call(make)


@remembered
def _form(frames: int, size: int | Sequence[int], /, **options: Any) -> ClipForm:
    return ClipForm(frames, size, options)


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
    return _form(frames, size, **options).call(sources, device).wait()


async def load_clips_async(
    sources: Iterable[Source | Job],
    frames: int = 8,
    size: int | Sequence[int] = (224, 224),
    device: object = "cpu",
    **options: Unpack[ClipOptions],
) -> Clips | DeviceClips:
    """As `load_clips`, off the event loop. Cancelling the task stops the work."""
    return await _form(frames, size, **options).call(sources, device).wait_async()


load_clips.__doc__ = f"{load_clips.__doc__}{describe_options('clips', 'frames', 'size')}"
