"""Many sources in one call, where one that fails does not cost the rest."""

from collections.abc import Callable, Iterable
from typing import Any

from _frameseam import native

from . import _sources
from ._engines import Placement, place
from ._job import Job
from ._request import Request, Task
from ._results import Fates
from .errors import BadOptionsError, DeviceError, FrameseamError, IgnoredWarning, SkippedWarning

#: A source's index, its exception or None, and its warnings.
Note = tuple[int, Any, list[Warning]]
#: Makes one request of the batch's and a job's own. It also gives warnings about the job's.
Joiner = Callable[[Request, Request], tuple[Request, list[Warning]]]


def for_a_tensor(shared: Request, own: Request) -> tuple[Request, list[Warning]]:
    """A job's settings overrule the batch's."""
    return shared.joined(own), own.parsed.unused_in_tensors()


class Batch:
    """The library's tasks for some sources. A source may be a job, whose operations are then done."""

    def __init__(self, sources: Iterable[Any], request: Request, join: Joiner = for_a_tensor) -> None:
        if isinstance(sources, (str, bytes)) or not isinstance(sources, Iterable):
            raise BadOptionsError(f"expected a list of sources, not one {type(sources).__name__}")
        self._request = request
        self._join = join
        self._gpus: set[int] = set()
        self._early: list[Note] = []
        self.tasks = native.Tasks(sources, request.parsed, self._prepare)

    def _prepare(self, index: int, source: Any) -> Task:
        """For a source that is not simply a file."""
        try:
            return self._task(index, source)
        except FrameseamError as error:
            self._early.append((index, error.with_traceback(None), []))
            # An empty file keeps its place, and fails at once.
            return self._request.task(b"")

    def _task(self, index: int, source: Any) -> Task:
        request = self._request
        if isinstance(source, Job):
            held, own = source._source, source._request
            if isinstance(held, list):
                raise BadOptionsError("a job in a batch cannot join files; give its frames instead")
            request, warnings = self._join(request, own)
            unused = [*own.engine, *own.running.keys() & {"device"}]
            warnings += [IgnoredWarning(f"a job's `{name}` has no effect in a batch") for name in unused]
            self._early.append((index, None, warnings))
        else:
            held = _sources.hold(source)
        task = request.task(held)
        if (gpu := _sources.gpu_of(held)) is not None:
            self._gpus.add(gpu)
        return task

    def place(self, device: object) -> Placement:
        """Where the batch runs."""
        if len(self._gpus) > 1:
            raise BadOptionsError("the sources are on several GPUs")
        return place(self._request.engine, device, None, min(self._gpus, default=None))

    def record(self, notes: list[Note], result: Fates) -> None:
        """Gives `result` its errors and warnings. Raises an error that says nothing of its source, but of the GPU."""
        result.errors = {}
        result.warnings = {}
        for index, error, warnings in sorted([*self._early, *notes], key=lambda note: note[0]):
            if error is not None and isinstance(result.errors.setdefault(index, error), DeviceError):
                raise error
            if warnings:
                result.warnings.setdefault(index, []).extend(warnings)


def to_issue(result: Fates, item: str, failure: str, numbers: Any = None) -> list[Warning]:
    """A warning for each error and each warning. It says what a `failure` leaves.

    It names its `item` by the index, or by what `numbers` has there.
    """
    issued: list[Warning] = []
    for index in sorted(result.errors.keys() | result.warnings.keys()):
        name = f"{item} {index if numbers is None else numbers[index]}"
        if index in result.errors:
            issued.append(SkippedWarning(f"{name} is {failure}: {result.errors[index]}"))
        issued += [type(warning)(f"{name}: {warning}") for warning in result.warnings.get(index, ())]
    return issued
