"""The tensors that jobs give."""

from typing import Any, NoReturn

import numpy as np

from _frameseam import native

from ._results import Fates, Placements

DLPACK_CUDA = 2


class _Annotated(np.ndarray[Any, np.dtype[Any]]):
    """An array with attributes. They survive pickling."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool | None = None, /) -> Any:
        plain = array.view(np.ndarray)
        return plain[()] if plain.ndim == 0 else plain

    def __reduce_ex__(self, protocol: Any, /) -> tuple[Any, ...]:
        return np.ndarray.view, (np.asarray(self), type(self)), (vars(self),)

    def __setstate__(self, state: Any, /) -> None:
        vars(self).update(state[0])


class Frames(_Annotated):
    """A numpy array of uint8: (frames, height, width, 4). It is RGBA, with straight alpha.

    Its copies, its slices and the results of arithmetic on it keep the delays of their frames.
    """

    delays: list[float]
    """How long a browser shows each frame, in milliseconds."""
    warnings: list[Warning]
    """Those of the job that made them."""

    def __array_finalize__(self, source: Any, /) -> None:
        if hasattr(source, "delays") and self.ndim == 4 and len(self) == len(source):
            self.delays = list(source.delays)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool | None = None, /) -> Any:
        result = super().__array_wrap__(array, context, return_scalar)
        if hasattr(self, "delays") and result.ndim == 4 and len(result) == len(self):
            result = result.view(Frames)
            result.delays = list(self.delays)
        return result

    def __getitem__(self, key: Any, /) -> Any:
        part = super().__getitem__(key)
        if hasattr(self, "delays") and isinstance(part, Frames) and part.ndim == 4 and part.size:
            part.delays = [self.delays[number] for number in _frame_numbers(self.shape, key)]
        return part


def _frame_numbers(shape: tuple[int, ...], key: Any) -> list[int]:
    """The frames that `key` takes from an array of this shape, if it leaves four axes."""
    numbers = np.broadcast_to(np.arange(shape[0], dtype=np.uint32)[:, None, None, None], shape)
    return list(numbers[key][:, 0, 0, 0])


class UvMap(_Annotated):
    """A numpy array of uint16 that says where each pixel came from."""

    warnings: list[Warning]
    """Those of the job that made it."""


class Clips(_Annotated, Fates):
    """A numpy array with a clip for each source. That of a source that failed is all zeros."""


class Images(_Annotated, Placements):
    """A numpy array with an image for each source. That of a source that failed is all zeros."""


class _OnDevice:
    """A tensor on a GPU, which `torch.from_dlpack` and `cupy.from_dlpack` take with no copy."""

    def __init__(self, array: native.DeviceArray) -> None:
        self._array = array

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return tuple(self._array.shape)

    @property
    def dtype(self) -> str:
        """The name of the elements' type."""
        return self._array.dtype

    @property
    def device(self) -> str:
        """The GPU that has it, such as `cuda:0`."""
        return f"cuda:{self._array.device}"

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<frameseam.{type(self).__name__} {self.shape} of {self.dtype} on {self.device}>"

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._array.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """The tensor is complete, so `stream` has nothing to wait for."""
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError(f"the tensor can only be shared where it is, on {self.device}; copy it after that")
        return self._array.capsule(max_version is not None and max_version[0] >= 1)

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError(f'the tensor is on {self.device}; take it by DLPack, or ask for it with device="cpu"')

    def __reduce__(self) -> NoReturn:
        raise TypeError(f'a tensor on {self.device} cannot be pickled; ask for it with device="cpu"')


class DeviceFrames(_OnDevice):
    """As `Frames`, on a GPU. `torch.from_dlpack` and `cupy.from_dlpack` take it with no copy."""

    delays: list[float]
    """How long a browser shows each frame, in milliseconds."""
    warnings: list[Warning]
    """Those of the job that made them."""


class DeviceClips(_OnDevice, Fates):
    """As `Clips`, on a GPU. `torch.from_dlpack` and `cupy.from_dlpack` take it with no copy."""


class DeviceImages(_OnDevice, Placements):
    """As `Images`, on a GPU. `torch.from_dlpack` and `cupy.from_dlpack` take it with no copy."""
