"""Many sources in one call, where one that fails does not cost the rest."""

from collections.abc import Iterable
from typing import Any

from . import _sources
from ._job import Job
from ._request import Request, Task
from .errors import BadOptionsError, DeviceError, FrameseamError, IgnoredWarning

#: A job's result or its exception, and its warnings.
Report = tuple[Any, list[Warning]]


class Batch:
    """The library's tasks for some sources. A source may be a job, whose operations are then done."""

    def __init__(self, sources: Iterable[Any], request: Request) -> None:
        if isinstance(sources, (str, bytes)) or not hasattr(sources, "__iter__"):
            raise BadOptionsError(f"expected a list of sources, not one {type(sources).__name__}")
        self.tasks: list[Task] = []
        self.gpus: set[int] = set()
        """Those that any of the sources are on."""
        self._early: dict[int, Report] = {}
        for index, source in enumerate(sources):
            try:
                self.tasks.append(self._task(index, source, request))
            except FrameseamError as error:
                self._early[index] = error, []
                # An empty file keeps its place, and fails at once.
                self.tasks.append(request.task(b""))

    def _task(self, index: int, source: Any, request: Request) -> Task:
        if isinstance(source, Job):
            held, own = source._source, source._request
            if isinstance(held, list):
                raise BadOptionsError("a job in a batch cannot join files; give its frames instead")
            unused = [*own.engine, *own.running.keys() & {"device"}]
            warnings: list[Warning] = [IgnoredWarning(f"a job's `{name}` has no effect in a batch") for name in unused]
            self._early[index] = None, warnings + own.parsed.unused_in_clips()
            request = request.joined(own)
        else:
            held = _sources.hold(source)
        task = request.task(held)
        if (gpu := _sources.gpu_of(held)) is not None:
            self.gpus.add(gpu)
        return task

    def complete(self, reports: list[Report]) -> list[Report]:
        """Adds what was found before the run. Raises an error that says nothing of its source, but of the GPU."""
        for index, (error, warnings) in self._early.items():
            result, later = reports[index]
            reports[index] = error or result, warnings + later
        for result, _ in reports:
            if isinstance(result, DeviceError):
                raise result
        return reports
