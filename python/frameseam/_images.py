"""Stills to one tensor, for a model."""

from __future__ import annotations

import functools
import importlib.metadata
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _frameseam import native

from . import _sources, _values
from ._arrays import DeviceImages, Images
from ._batch import Batch, to_issue
from ._calls import Call
from ._job import Job
from ._memo import remembered
from ._request import Request, describe_options, split
from ._results import Placements
from ._sources import Source
from .errors import BadOptionsError

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .options import ImageOptions

#: The first version of Pillow with the rounding of "pillow13".
NEW_PILLOW = 13


@functools.cache
def _installed_pillow() -> str:
    """The value of `filter_like` that gives the pixels of the Pillow that is here, if there is one."""
    versions = [int(package.version.split(".")[0]) for package in importlib.metadata.distributions(name="pillow")]
    return "pillow13" if versions and versions[0] >= NEW_PILLOW else "pillow12"


class ImageForm:
    """The form of a batch of images, for any number of batches."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        form, _, engine = split(options, frozenset())
        form = _values.tensor_options(form)
        if str(form.get("filter", "bilinear")).lower() in ("bilinear", "bicubic"):
            form.setdefault("filter_like", _installed_pillow())
        self.native, parsed = native.ImageForm.parse(form)
        self.request = Request(parsed, engine=engine)


class Loading:
    """One batch, ready to be loaded."""

    def __init__(
        self,
        form: ImageForm,
        sources: Iterable[Any],
        device: object,
        out: Any = None,
        boxes: Any = None,
        flips: Any = None,
        keys: Any = None,
    ) -> None:
        self._form = form.native.for_batch(
            None if boxes is None else _values.boxes("boxes", boxes),
            None if flips is None else _one_for_each("flips", flips).astype(np.bool_),
            None if keys is None else _one_for_each("keys", keys).astype(np.uint64),
        )
        self._batch = Batch(sources, form.request)
        self._placement = self._batch.place(_device_for(out, device))
        self._out = None if out is None else _sources.lend_to_be_written(out)
        if out is None and not self._placement.stays_on_gpu and self._form.dtype == "bfloat16":
            raise BadOptionsError("`dtype`: numpy has no bfloat16, so it is only for images on a GPU or in `out`")

    def load(self, stop: native.Stop | None) -> tuple[Any, list[Warning]]:
        """The images, and the warnings to issue."""
        placement = self._placement
        return self.label(
            placement.engine().images(self._batch.tasks, self._form, placement.stays_on_gpu, self._out, stop)
        )

    def start(self) -> native.Pending:
        """Loads on another thread. What that gives is for `label`."""
        return self._placement.engine().start_images(self._batch.tasks, self._form, self._placement.stays_on_gpu)

    def label(self, loaded: tuple[Any, ...], indices: NDArray[np.int64] | None = None) -> tuple[Any, list[Warning]]:
        """The images with all that is known of them, and the warnings to issue."""
        tensor, shape, table, transforms, notes = loaded
        images: Placements
        if tensor is None:
            images = Placements()
        else:
            images = DeviceImages(tensor) if self._placement.stays_on_gpu else Images(shape, self._form.dtype, tensor)
        self._batch.record(notes, images)
        images.sizes = table[:, 0:2]
        images.crops = table[:, 2:6]
        images.regions = table[:, 6:10]
        images.flips = table[:, 10] != 0
        images.transforms = transforms
        images.indices = np.arange(len(table)) if indices is None else indices
        return images, to_issue(images, "image", "all zeros", indices)


def _one_for_each(option: str, given: Any) -> NDArray[Any]:
    values = _values.array(given)
    if values.ndim != 1 or values.size and values.dtype.kind not in "biu":
        raise BadOptionsError(f"`{option}`: expected a whole number or a bool for each source")
    return values


def _device_for(out: Any, device: object) -> object:
    """Where the images are left."""
    if out is None:
        return "cpu" if device is None else device
    if not hasattr(out, "__dlpack_device__"):
        raise BadOptionsError(f"`out`: expected an array or a tensor, not {type(out).__name__}")
    gpu = _sources.gpu_of(out)
    own = "cpu" if gpu is None else f"cuda:{gpu}"
    if device is not None and str(device) not in (own, own.partition(":")[0], str(gpu)):
        raise BadOptionsError(f"`out` is on {own}, but `device` is {device}")
    return own


@remembered
def _form(**options: Any) -> ImageForm:
    return ImageForm(options)


def _call(
    sources: Iterable[Any], device: object, out: Any, boxes: Any, flips: Any, keys: Any, /, **options: Any
) -> Call[Any]:
    if options.get("dtype") is None:
        options["dtype"] = getattr(out, "dtype", None)
    if options["dtype"] is not None:
        options["dtype"] = _values.dtype_name(options["dtype"])
    return Call(Loading(_form(**options), sources, device, out, boxes, flips, keys).load)


@overload
def load_images(
    sources: Iterable[Source | Job],
    size: int | Sequence[int] | None = None,
    device: Literal["cpu"] | None = None,
    *,
    out: None = None,
    boxes: ArrayLike | None = None,
    flips: ArrayLike | None = None,
    keys: ArrayLike | None = None,
    **options: Unpack[ImageOptions],
) -> Images: ...
@overload
def load_images(
    sources: Iterable[Source | Job],
    size: int | Sequence[int] | None = None,
    device: object = None,
    *,
    out: object = None,
    boxes: ArrayLike | None = None,
    flips: ArrayLike | None = None,
    keys: ArrayLike | None = None,
    **options: Unpack[ImageOptions],
) -> Images | DeviceImages | Placements: ...
def load_images(
    sources: Iterable[Source | Job],
    size: int | Sequence[int] | None = None,
    device: object = None,
    *,
    out: object = None,
    boxes: ArrayLike | None = None,
    flips: ArrayLike | None = None,
    keys: ArrayLike | None = None,
    **options: Unpack[ImageOptions],
) -> Images | DeviceImages | Placements:
    """One tensor with an RGB image for each source: by default (images, 224, 224, 3), of uint8.

    `size` is (height, width), or one number for both. By default a picture is resized to cover it, and its centre is
    kept. `boxes` has the part of each source to keep, as (left, top, width, height). `flips` says which images to
    mirror. `keys` has a whole number for each source, which decides its random crop in place of its bytes.

    With `device="cuda"` the work runs on the GPU and the tensor stays there. With `out`, an array or a tensor, the
    images are written into that, and the result only says where each picture lies.

    A source that fails leaves zeros, gets a `SkippedWarning`, and is in the result's `errors` by its index. A GPU
    that fails or is full raises.
    """
    images: Placements = _call(sources, device, out, boxes, flips, keys, size=size, **options).wait()
    return images


async def load_images_async(
    sources: Iterable[Source | Job],
    size: int | Sequence[int] | None = None,
    device: object = None,
    *,
    out: object = None,
    boxes: ArrayLike | None = None,
    flips: ArrayLike | None = None,
    keys: ArrayLike | None = None,
    **options: Unpack[ImageOptions],
) -> Images | DeviceImages | Placements:
    """As `load_images`, off the event loop. Cancelling the task stops the work."""
    images: Placements = await _call(sources, device, out, boxes, flips, keys, size=size, **options).wait_async()
    return images


load_images.__doc__ = f"{load_images.__doc__}{describe_options('images', 'size')}"
