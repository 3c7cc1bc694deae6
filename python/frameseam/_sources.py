"""From what users give to what the library reads.

A source is first *held*: put in a form that can be read again and, unless it is on a GPU, pickled. For each run it is
then *lent* to the library.
"""

import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from _frameseam import native

from ._arrays import DLPACK_CUDA, DeviceClips, DeviceFrames, DeviceImages
from .errors import BadInputError, BadOptionsError, IoError, NotFoundError

#: What DLPack calls the legacy default stream. Jobs wait for it.
DEFAULT_STREAM = 1
DLPACK_CUDA_MANAGED = 13
#: In milliseconds, for frames that come with no timing.
DEFAULT_DELAY = 100


class _Readable(Protocol):
    def read(self) -> bytes: ...


class _PillowImage(Protocol):
    def getbands(self) -> tuple[str, ...]: ...


class _Tensor(Protocol):
    def __dlpack__(self, *arguments: Any, **options: Any) -> Any: ...
    def __dlpack_device__(self) -> tuple[Any, Any]: ...


@runtime_checkable
class _Job(Protocol):
    def _lossless_file(self) -> bytes: ...


Source: TypeAlias = bytes | bytearray | memoryview | str | os.PathLike[str] | _Readable | _PillowImage | _Tensor
"""A file's bytes, a path, a binary file object, a Pillow image, a numpy array or any DLPack tensor."""

Picture: TypeAlias = Source | _Job
"""An overlay, a mask or a part of a join. It may also be a job, which is run at once."""

Held: TypeAlias = bytes | str | list[bytes] | NDArray[Any] | _Tensor
#: Milliseconds for every frame, or for each.
Delay: TypeAlias = float | list[float]


class LossyCopy(bytes):
    """A lossless file of pixels that came from a lossy one."""


def hold(source: Any) -> Held:
    """A file object is read now, and a Pillow image or an array of a file's bytes is copied."""
    if isinstance(source, np.ndarray) and source.ndim == 1 and source.dtype == np.uint8:
        return source.tobytes()
    if isinstance(source, (bytes, str, np.ndarray, DeviceFrames)):
        return source
    if isinstance(source, (bytearray, memoryview)):
        return bytes(source)
    if isinstance(source, os.PathLike):
        return os.fsdecode(source)
    if isinstance(source, (DeviceClips, DeviceImages)):
        raise BadInputError("a batch of clips or images is not one source")
    if hasattr(source, "__dlpack_device__"):
        return source if gpu_of(source) is not None else hold(_on_host(source))
    if (pillow := sys.modules.get("PIL.Image")) and isinstance(source, pillow.Image):
        from . import _pillow

        file = _pillow.file_of(source)
        return LossyCopy(file) if source.format in _pillow.LOSSY_FORMATS else file
    if hasattr(source, "read"):
        return _read(source)
    if isinstance(source, _Job):
        raise BadInputError("a job is not a source; go on from it with its own `composite` or `seamcarve`")
    if isinstance(source, (list, tuple)):
        raise BadInputError("a list is not one source; pass join=True to make an animation of it")
    kinds = "bytes, a path, a file object, a Pillow image, a numpy array or a DLPack tensor"
    raise BadInputError(f"a source is {kinds}, not {type(source).__name__}")


def hold_whole(source: Any) -> Held:
    """As `hold`, but a path is read now too, and a job is run."""
    if isinstance(source, _Job):
        return source._lossless_file()
    held = hold(source)
    if not isinstance(held, str):
        return held
    try:
        with open(held, "rb") as file:
            return file.read()
    except OSError as error:
        raise io_error(f"{held}: cannot read the file", error) from error


def hold_joined(sources: Any) -> list[bytes]:
    """The files of an animation that is yet to be joined."""
    if isinstance(sources, (str, bytes)) or not isinstance(sources, Sequence):
        raise BadOptionsError(f"join needs a list of sources, not {type(sources).__name__}")
    files = [file for source in sources if isinstance(file := hold_whole(source), bytes)]
    if len(files) < len(sources):
        raise BadInputError("only files, jobs and Pillow images can be joined; stack arrays into one instead")
    return files


def io_error(what: str, cause: OSError) -> IoError:
    """The exception for a file that Python failed on."""
    kind = NotFoundError if isinstance(cause, FileNotFoundError) else IoError
    return kind(f"{what}: {cause.strerror or cause}")


def gpu_of(held: Any) -> int | None:
    """The number of the GPU that has it, if any does."""
    if isinstance(held, (bytes, str, list, np.ndarray)):
        return None
    kind, number = held.__dlpack_device__()
    return int(number) if kind in (DLPACK_CUDA, DLPACK_CUDA_MANAGED) else None


def lend(held: Held, delay: Delay | None) -> native.Source:
    """A tensor on a GPU is read after the work that is queued by now on its library's current stream.

    Without a `delay`, a job's result has its own.
    """
    if isinstance(held, bytes):
        return native.Source.encoded(held, isinstance(held, LossyCopy))
    if isinstance(held, str):
        return native.Source.file(held)
    timing: Delay = getattr(held, "delays", DEFAULT_DELAY) if delay is None else delay
    if isinstance(held, list):
        return native.Source.joined(held, timing)
    if isinstance(held, np.ndarray):
        return _lend_array(held, timing)
    if isinstance(held, DeviceFrames):
        return native.Source.own(held._array, timing if isinstance(timing, list) else [timing] * len(held))
    try:
        with _on_its_gpu(held):
            capsule = held.__dlpack__(stream=DEFAULT_STREAM)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise BadInputError(f"the tensor cannot be shared: {error}") from error
    return native.Source.foreign(capsule, timing)


def lend_to_be_written(tensor: Any) -> object:
    """A DLPack capsule of the first kind, which libraries do not give for a tensor that is read-only."""
    try:
        if gpu_of(tensor) is None:
            return tensor.__dlpack__()
        with _on_its_gpu(tensor):
            return tensor.__dlpack__(stream=DEFAULT_STREAM)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise BadOptionsError(f"`out` cannot be written: {error}") from error


def _on_its_gpu(tensor: Any) -> AbstractContextManager[Any]:
    """PyTorch and CuPy share a tensor only while its GPU is their current one."""
    context: AbstractContextManager[Any] = nullcontext()
    if (torch := sys.modules.get("torch")) and isinstance(tensor, torch.Tensor):
        context = torch.cuda.device(gpu_of(tensor))
    elif (cupy := sys.modules.get("cupy")) and isinstance(tensor, cupy.ndarray):
        context = cupy.cuda.Device(gpu_of(tensor))
    return context


def _read(file: Any) -> bytes:
    try:
        content = file.read()
    except OSError as error:
        raise io_error("cannot read the file object", error) from error
    except ValueError as error:
        raise BadInputError(f"the file object must be open, in binary mode: {error}") from error
    if not isinstance(content, (bytes, bytearray, memoryview)):
        raise BadInputError(f"the file object gave {type(content).__name__}, not bytes; open it in binary mode")
    return bytes(content)


def _on_host(tensor: Any) -> NDArray[Any]:
    try:
        return np.from_dlpack(tensor)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise BadInputError(f"the tensor cannot be read on the host: {error}") from error


def _lend_array(array: NDArray[Any], delay: Delay) -> native.Source:
    if not 2 <= array.ndim <= 4:
        raise BadInputError(
            f"the array has {array.ndim} axes, but needs (height, width), channels after those, or frames before"
        )
    if array.dtype == np.bool_:
        array = array * np.uint8(255)
    frames = np.ascontiguousarray(array[..., None] if array.ndim == 2 else array)
    frames = frames[None] if frames.ndim == 3 else frames
    if frames.dtype.type == np.uint16 and len(frames) == 1:
        return native.Source.deep(np.require(frames[0], np.uint16, "A"), delay)
    if frames.dtype != np.uint8:
        raise BadInputError(
            f"the array is of {array.dtype}, but must be of uint8 or bool, or of uint16 for one picture"
        )
    return native.Source.pixels(frames, delay)
