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

DEFAULT_FRAMES = 8


def _lists(option: str, given: Any, kinds: str) -> list[list[Any]]:
    """A list for each source, or one for all. `kinds` are numpy's letters for the types that it may hold."""
    if given is None:
        return []
    number = "seconds" if "f" in kinds else "frames' numbers"
    wrong = BadOptionsError(f"`{option}`: expected a list of {number} from 0 up, or one such list for each source")
    try:
        array = _values.array(given)
    except (TypeError, ValueError) as error:
        raise wrong from error
    if array.ndim not in (1, 2) or array.size == 0 or array.dtype.kind not in kinds or (array < 0).any():
        raise wrong
    return list(array.reshape(-1, array.shape[-1]).tolist())


class ClipForm:
    """The form of a batch of clips and the way to it, for any number of batches."""

    def __init__(self, frames: int | None, size: int | Sequence[int], options: Mapping[str, Any]) -> None:
        form, running, engine = split(options, frozenset({"delay"}))
        indices = _lists("indices", form.pop("indices", None), "iu")
        times = _lists("times", form.pop("times", None), "iuf")
        if indices and times:
            raise BadOptionsError("give `indices` or `times`, not both")
        if frames is None:
            frames = len(chosen[0]) if (chosen := indices or times) else DEFAULT_FRAMES
        self.native, parsed = native.Form.parse(_values.tensor_options(form | {"size": size}) | {"frames": frames})
        if indices:
            self.native = self.native.with_indices(indices)
        if times:
            self.native = self.native.with_times(times)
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
def _form(frames: int | None, size: int | Sequence[int], /, **options: Any) -> ClipForm:
    return ClipForm(frames, size, options)


@overload
def load_clips(
    sources: Iterable[Source | Job],
    frames: int | None = None,
    size: int | Sequence[int] = (224, 224),
    device: Literal["cpu"] = "cpu",
    **options: Unpack[ClipOptions],
) -> Clips: ...
@overload
def load_clips(
    sources: Iterable[Source | Job],
    frames: int | None = None,
    size: int | Sequence[int] = (224, 224),
    device: object = ...,
    **options: Unpack[ClipOptions],
) -> Clips | DeviceClips: ...
def load_clips(
    sources: Iterable[Source | Job],
    frames: int | None = None,
    size: int | Sequence[int] = (224, 224),
    device: object = "cpu",
    **options: Unpack[ClipOptions],
) -> Clips | DeviceClips:
    """One tensor with an RGB clip for each source: by default (clips, frames, height, width, 3), of uint8.

    A clip has exactly `frames` frames, by default 8, evenly spaced in time; a still is repeated. `indices` chooses
    them by their numbers instead, and `times` by seconds: one list for all sources, or one for each. They are scaled
    to cover `size`, which is (height, width), cropped, and laid on black. A source may be a video file, or a job,
    such as one with a crop of its own.

    A source that fails leaves zeros, gets a `SkippedWarning`, and is in the result's `errors` by its index. A GPU
    that fails or is full raises.

    With `device="cuda"` the work runs on the GPU and the tensor stays there. With `"cpu"` CUDA is not started,
    unless `backend` asks for it.
    """
    return _form(frames, size, **options).call(sources, device).wait()


async def load_clips_async(
    sources: Iterable[Source | Job],
    frames: int | None = None,
    size: int | Sequence[int] = (224, 224),
    device: object = "cpu",
    **options: Unpack[ClipOptions],
) -> Clips | DeviceClips:
    """As `load_clips`, off the event loop. Cancelling the task stops the work."""
    return await _form(frames, size, **options).call(sources, device).wait_async()


load_clips.__doc__ = f"{load_clips.__doc__}{describe_options('clips', 'frames', 'size')}"
