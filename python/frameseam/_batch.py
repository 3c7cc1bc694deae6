"""Many sources in one call, where one that fails does not cost the rest."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from . import _sources
from ._job import Job
from ._plan import Plan, Task
from .errors import BadOptionsError, DeviceError, FrameseamError, IgnoredWarning

#: A job's result or its exception, and its warnings.
Report = tuple[Any, list[Warning]]


class Batch:
    """The library's tasks for some sources. A source may be a job, whose operations are then done."""

    def __init__(self, sources: Iterable[Any], plan: Plan) -> None:
        if isinstance(sources, (str, bytes)) or not hasattr(sources, "__iter__"):
            raise BadOptionsError(f"expected a list of sources, not one {type(sources).__name__}")
        self.tasks: list[Task] = []
        self.gpus: set[int] = set()
        """Those that any of the sources are on."""
        self._early: dict[int, Report] = {}
        for index, source in enumerate(sources):
            try:
                self.tasks.append(self._task(index, source, plan))
            except FrameseamError as error:
                self._early[index] = error, []
                # An empty file keeps its place, and fails at once.
                self.tasks.append(plan.task(b""))

    def _task(self, index: int, source: Any, plan: Plan) -> Task:
        if isinstance(source, Job):
            held, own = source._source, source._plan
            if isinstance(held, list):
                raise BadOptionsError("a job in a batch cannot join files; give its frames instead")
            unheeded = [*own.engine, *own.encoding.keys() - {"background"}, *own.running.keys() & {"device"}]
            self._early[index] = None, [IgnoredWarning(f"a job's {name} has no effect in a batch") for name in unheeded]
            plan = replace(own, decoding=plan.decoding | own.decoding, running=plan.running | own.running)
        else:
            held = _sources.hold(source)
        task = plan.task(held)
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
