"""Batches of images that are loaded while the model runs."""

from __future__ import annotations

import itertools
import warnings
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _frameseam import native

from . import _values
from ._arrays import DeviceImages, Images
from ._images import ImageForm, Loading
from ._job import Job
from ._sources import Source
from .errors import BadOptionsError

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .options import ImageOptions


class ImageLoader:
    """Gives `sources` in batches, as `load_images` makes them. The next are loaded meanwhile, without the GIL.

    Each pass over it is an epoch, with an order and random crops of its own. A batch's `indices` say which sources it
    has. `sampler` gives the indices of an epoch, as PyTorch's `DistributedSampler` does. With a `seed`, every epoch is
    repeatable, whatever the batch size. `boxes` and `flips` have an entry for each source. `prefetch` batches are
    loaded ahead.
    """

    def __init__(
        self,
        sources: Sequence[Source | Job],
        batch_size: int,
        size: int | Sequence[int] | None = None,
        device: object = "cpu",
        *,
        shuffle: bool = False,
        sampler: Collection[int] | None = None,
        drop_last: bool = False,
        prefetch: int = 2,
        boxes: ArrayLike | None = None,
        flips: ArrayLike | None = None,
        **options: Unpack[ImageOptions],
    ) -> None:
        if isinstance(sources, (str, bytes)) or not hasattr(sources, "__getitem__"):
            raise BadOptionsError(f"expected a list of sources, not one {type(sources).__name__}")
        if batch_size < 1 or prefetch < 1:
            raise BadOptionsError("`batch_size` and `prefetch` must be 1 or more")
        if shuffle and sampler is not None:
            raise BadOptionsError("give `shuffle` or `sampler`, not both")
        self.epoch = 0
        """The number of the next pass. Set it to resume a run."""
        self._sources = sources
        self._batch_size = batch_size
        self._device = device
        self._shuffle = shuffle
        self._sampler = sampler
        self._drop_last = drop_last
        self._prefetch = prefetch
        self._seed = options.get("seed")
        self._form = ImageForm({**options, "size": size})
        self._lists = {
            name: _for_each_source(name, given, len(sources))
            for name, given in {"boxes": boxes, "flips": flips}.items()
            if given is not None
        }

    def __len__(self) -> int:
        count = len(self._sources if self._sampler is None else self._sampler)
        return count // self._batch_size if self._drop_last else -(-count // self._batch_size)

    def __iter__(self) -> Iterator[Images | DeviceImages]:
        epoch = self.epoch
        self.epoch += 1
        return self._batches(self._order(epoch), epoch)

    def _order(self, epoch: int) -> NDArray[np.int64]:
        if self._sampler is not None:
            return np.fromiter(self._sampler, np.int64)
        if self._shuffle:
            return np.random.default_rng(None if self._seed is None else [self._seed, epoch]).permutation(
                len(self._sources)
            )
        return np.arange(len(self._sources))

    def _batches(self, order: NDArray[np.int64], epoch: int) -> Iterator[Images | DeviceImages]:
        size = self._batch_size
        end = len(order) - len(order) % size if self._drop_last else len(order)
        keys = _keys(order, epoch)
        started = (self._start(order[at : at + size], keys[at : at + size]) for at in range(0, end, size))
        ahead = deque(itertools.islice(started, self._prefetch))
        while ahead:
            indices, loading, pending = ahead.popleft()
            loaded = pending.wait()
            ahead.extend(itertools.islice(started, 1))
            images, issued = loading.label(loaded, indices)
            for warning in issued:
                warnings.warn(warning, stacklevel=2)
            yield images

    def _start(
        self, indices: NDArray[np.int64], keys: NDArray[np.uint64]
    ) -> tuple[NDArray[np.int64], Loading, native.Pending]:
        sources = map(self._sources.__getitem__, indices.tolist())
        lists = {name: values[indices] for name, values in self._lists.items()}
        loading = Loading(self._form, sources, self._device, keys=keys, **lists)
        return indices, loading, loading.start()


def _for_each_source(option: str, given: Any, count: int) -> NDArray[Any]:
    values = _values.array(given)
    if values.shape[:1] != (count,):
        raise BadOptionsError(f"`{option}` needs an entry for each of the {count} sources")
    return values


def _keys(order: NDArray[np.int64], epoch: int) -> NDArray[np.uint64]:
    """A key for each place in an epoch: from the epoch, the source, and how often that source has come before."""
    by_source = np.argsort(order, kind="stable")
    in_order = order[by_source]
    repeats = np.empty_like(order)
    repeats[by_source] = np.arange(len(order)) - np.searchsorted(in_order, in_order)
    return order.astype(np.uint64) ^ repeats.astype(np.uint64) << np.uint64(32) ^ np.uint64(epoch % 2**20 << 44)
