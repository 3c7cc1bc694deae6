"""Many pictures to files, in one call."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from _frameseam import native

from ._batch import Batch, to_issue
from ._calls import Call
from ._job import Job
from ._request import EMPTY, Request
from ._results import Files
from ._sources import Source
from .errors import BadOptionsError

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .options import CompositeOptions


def _after_the_job(shared: Request, own: Request) -> tuple[Request, list[Warning]]:
    return own.joined(shared), []


def files_call(sources: Iterable[Any], request: Request, format: str) -> Call[Files]:
    """Puts each source through `request`, into a file."""
    if request.running.get("join"):
        raise BadOptionsError("`join` makes one file; use `composite(sources, join=True).encode(format)`")
    batch = Batch(sources, request, _after_the_job)
    placement = batch.place(request.running.get("device"))

    def make(stop: native.Stop | None) -> tuple[Files, list[Warning]]:
        made, notes = placement.engine().files(batch.tasks, format, stop)
        files = Files(made)
        batch.record(notes, files)
        return files, to_issue(files, "file", "None")

    return Call(make)


def encode_many(sources: Iterable[Source | Job], format: str, **options: Unpack[CompositeOptions]) -> Files:
    """A file for each source, as `composite(source, **options).encode(format)` gives. They are made side by side.

    `sources` may be an array or a tensor whose first axis counts them. A source may be a job, which comes before these
    options. One that fails gives `None`, gets a `SkippedWarning`, and is in the result's `errors` by its index.
    """
    return files_call(sources, EMPTY.then("composite", options), str(format)).wait()


async def encode_many_async(sources: Iterable[Source | Job], format: str, **options: Unpack[CompositeOptions]) -> Files:
    """As `encode_many`, off the event loop. Cancelling the task stops the work."""
    return await files_call(sources, EMPTY.then("composite", options), str(format)).wait_async()
