"""Stages for Ray Data. They need the extra `frameseam[ray]`.

    files = ray.data.read_binary_files("gifs/", include_paths=True)
    small = frameseam.ray.composite(files, "webp", width=320, gpus=0.25)

A stage is a pool of actors, each with one engine. It reads a column of files' bytes or of paths, and every row comes
out with its other columns as they were, and these two:

- `error`: null, or the exception's class and message. A row that comes in with one keeps it.
- `warnings`: a list of the same.

Only a GPU that cannot start, or is lost, fails the dataset.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from _frameseam import native

from ._calls import stop_on_signals
from ._clips import ClipForm
from ._engines import devices
from ._files import files_call
from ._images import ImageForm, Loading
from ._job import Chain
from ._request import EMPTY, Request
from ._results import Fates
from .errors import BadOptionsError

try:
    import pyarrow as pa
    import ray.data
    from ray.data.extensions import ArrowTensorArray
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"{error}; frameseam.ray needs `pip install 'frameseam[ray]'`", name=error.name
    ) from error

__all__ = ["StageOptions", "composite", "encode", "load_clips", "load_images", "seamcarve"]


class StageOptions(TypedDict, total=False):
    """What every stage takes, beside its job's options."""

    column: str
    """The column of sources. Default: `bytes`."""
    output: str
    """The column of results. Default: `bytes` for files, `image` for images, and `clip` for clips."""
    gpus: float
    """Each actor's share of a GPU, up to 1. It gets as much of its memory, up to half. Default: 0, for the CPU."""
    cpus: float
    """Each actor's cores. With no GPU it has as many threads. Default: 1."""
    actors: int | tuple[int, int]
    """How many there are, or the fewest and the most. Default: as many as the cluster has room for."""
    batch_size: int
    """Rows that an actor works on together. Default: 32."""
    remote: Mapping[str, Any]
    """More arguments for `Dataset.map_batches`."""


if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .options import ClipOptions, CompositeOptions, ImageOptions, SeamcarveOptions

    class _CompositeStage(CompositeOptions, StageOptions): ...

    class _SeamcarveStage(SeamcarveOptions, StageOptions): ...

    class _ClipStage(ClipOptions, StageOptions): ...

    class _ImageStage(ImageOptions, StageOptions): ...


def composite(dataset: ray.data.Dataset, format: str, **options: Unpack[_CompositeStage]) -> ray.data.Dataset:
    """Puts each row through `frameseam.composite`, into a file of this format."""
    stage, own = _split(options, "bytes")
    return _encode(dataset, EMPTY.then("composite", own), format, stage)


def seamcarve(dataset: ray.data.Dataset, format: str, **options: Unpack[_SeamcarveStage]) -> ray.data.Dataset:
    """Puts each row through `frameseam.seamcarve`, into a file of this format."""
    stage, own = _split(options, "bytes")
    return _encode(dataset, EMPTY.then("seamcarve", own), format, stage)


def encode(dataset: ray.data.Dataset, chain: Chain, format: str, **options: Unpack[StageOptions]) -> ray.data.Dataset:
    """Puts each row through a `frameseam.Chain`, into a file of this format."""
    stage, others = _split(options, "bytes")
    if others:
        raise BadOptionsError(f"a stage has no option `{next(iter(others))}`; a job's options go in its chain")
    return _encode(dataset, chain._request, format, stage)


def load_clips(
    dataset: ray.data.Dataset,
    frames: int | None = None,
    size: int | Sequence[int] = (224, 224),
    **options: Unpack[_ClipStage],
) -> ray.data.Dataset:
    """Makes a clip of each row, as `frameseam.load_clips` does. That of a row with an error is all zeros."""
    stage, own = _split(options, "clip")
    # An empty batch shows a mistake in the options here, and not in every actor.
    ClipForm(frames, size, {**own, "backend": "cpu"}).call([], "cpu").wait()
    return stage.run(dataset, ClipsActor, frames, size, own)


def load_images(
    dataset: ray.data.Dataset, size: int | Sequence[int] | None = None, **options: Unpack[_ImageStage]
) -> ray.data.Dataset:
    """Makes an image of each row, as `frameseam.load_images` does. That of a row with an error is all zeros.

    It adds `source_size`, as (height, width), `region` and `transform`. With a `patch` it needs a `size`.
    """
    stage, own = _split({**options, "size": size}, "image")
    form = ImageForm({**own, "backend": "cpu"})
    if form.native.lacks_size:
        raise BadOptionsError("a stage with a `patch` needs a `size`, since all rows of a column have one shape")
    Loading(form, [], "cpu").load(None)
    return stage.run(dataset, ImagesActor, own)


@dataclass(frozen=True)
class _Stage:
    """`StageOptions`, with their defaults."""

    output: str
    column: str = "bytes"
    gpus: float = 0
    cpus: float = 1
    actors: int | tuple[int, int] | None = None
    batch_size: int = 32
    remote: Mapping[str, Any] = field(default_factory=dict)

    def run(self, dataset: ray.data.Dataset, actor: type[_Actor], *arguments: object) -> ray.data.Dataset:
        if not 0 <= self.gpus <= 1:
            raise BadOptionsError(f"gpus: an actor has from 0 to 1, not {self.gpus}; more actors use more of them")
        fewest, most = (self.actors, self.actors) if isinstance(self.actors, int) else self.actors or (1, None)
        return dataset.map_batches(
            actor,
            fn_constructor_args=(self, *arguments),
            compute=ray.data.ActorPoolStrategy(min_size=fewest, max_size=most),
            batch_size=self.batch_size,
            batch_format="pyarrow",
            num_cpus=self.cpus,
            num_gpus=self.gpus,
            **self.remote,
        )

    def settings(self) -> dict[str, Any]:
        """Those of an actor's engine. Ray shows an actor its own GPU alone."""
        if not self.gpus:
            return {"backend": "cpu", "threads": max(1, math.ceil(self.cpus))}
        return {"backend": "cuda", "max_device_memory": int(devices()[0].memory * min(self.gpus, 0.5))}


def _split(options: Mapping[str, Any], output: str) -> tuple[_Stage, dict[str, Any]]:
    """The stage's own options, and the rest."""
    own = {item.name: options[item.name] for item in fields(_Stage) if item.name in options}
    return _Stage(**{"output": output, **own}), {name: value for name, value in options.items() if name not in own}


def _encode(dataset: ray.data.Dataset, request: Request, format: str, stage: _Stage) -> ray.data.Dataset:
    if refused := request.running.keys() & {"device", "join"}:
        raise BadOptionsError(f"a stage has no option `{min(refused)}`; it has a source in each row, and `gpus`")
    # A mistake in the options shows here, and not in every actor.
    native.Ending.file(request.parsed, format, {}, None)
    return stage.run(dataset, FilesActor, request, format)


class _Actor:
    """Works on one table after another. Ray's progress bars show the names of its subclasses."""

    def __init__(self, stage: _Stage) -> None:
        self.stage = stage

    def work(self, sources: list[Any]) -> tuple[dict[str, pa.Array], Fates]:
        """Gives the new columns."""
        raise NotImplementedError

    def __call__(self, table: pa.Table) -> pa.Table:
        if self.stage.column not in table.column_names:
            raise BadOptionsError(f"column: there is no `{self.stage.column}` among {', '.join(table.column_names)}")
        earlier_errors, earlier_warnings, sources = (
            _values(table, name) for name in ("error", "warnings", self.stage.column)
        )
        columns, fates = self.work(
            [None if error else source for source, error in zip(sources, earlier_errors, strict=True)]
        )
        errors, warnings = [], []
        for row, (error, said) in enumerate(zip(earlier_errors, earlier_warnings, strict=True)):
            errors.append(error or (_described(fates.errors[row]) if row in fates.errors else None))
            warnings.append([*(said or []), *map(_described, fates.warnings.get(row, ()))])
        added = {
            **columns,
            "error": pa.array(errors, pa.string()),
            "warnings": pa.array(warnings, pa.list_(pa.string())),
        }
        return pa.table({name: table[name] for name in table.column_names} | added)


def _values(table: pa.Table, column: str) -> list[Any]:
    return list(table[column].to_pylist()) if column in table.column_names else [None] * len(table)


def _described(exception: Exception) -> str:
    return f"{type(exception).__name__}: {exception}"


class FilesActor(_Actor):
    """Makes a file of each row."""

    def __init__(self, stage: _Stage, request: Request, format: str) -> None:
        super().__init__(stage)
        self.request = replace(request, engine=stage.settings() | request.engine)
        self.format = format

    def work(self, sources: list[Any]) -> tuple[dict[str, pa.Array], Fates]:
        files, _ = files_call(sources, self.request, self.format).make(stop_on_signals())
        return {self.stage.output: pa.array(files, pa.large_binary())}, files


class ClipsActor(_Actor):
    """Makes a clip of each row."""

    def __init__(self, stage: _Stage, frames: int | None, size: int | Sequence[int], options: dict[str, Any]) -> None:
        super().__init__(stage)
        self.form = ClipForm(frames, size, stage.settings() | options)

    def work(self, sources: list[Any]) -> tuple[dict[str, pa.Array], Fates]:
        clips, _ = self.form.call(sources, "cpu").make(stop_on_signals())
        return {self.stage.output: _tensors(clips)}, clips


class ImagesActor(_Actor):
    """Makes an image of each row."""

    def __init__(self, stage: _Stage, options: dict[str, Any]) -> None:
        super().__init__(stage)
        self.form = ImageForm(stage.settings() | options)

    def work(self, sources: list[Any]) -> tuple[dict[str, pa.Array], Fates]:
        images, _ = Loading(self.form, sources, "cpu").load(stop_on_signals())
        columns = {
            self.stage.output: images,
            "source_size": images.sizes,
            "region": images.regions,
            "transform": images.transforms,
        }
        return {name: _tensors(column) for name, column in columns.items()}, images


def _tensors(array: Any) -> pa.Array:
    return ArrowTensorArray.from_numpy(np.ascontiguousarray(array))
