"""Keyword arguments as the library's operations."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from _frameseam import native

from . import _sources
from ._calls import Call
from ._engines import place
from ._memo import remembered
from ._schema import Options, Sorter, idle
from ._sources import Held
from .errors import BadOptionsError, FrameseamError

#: Groups of options that are the whole job's, whichever link of a chain gives them.
SHARED = ("decoding", "encoding", "running", "engine")
SORTERS = {name: Sorter(name, "retime", "overlay", *SHARED) for name in ("composite", "seamcarve")}
PICTURES = frozenset({"importance", "overlay", "protect", "remove", "use_map"})
FILE_OPTIONS = Sorter("encoding")

#: An operation's name and its options. Pictures among those have been read, so it can go to another machine.
Link = tuple[str, Options]
#: What the library takes for one run, beside an ending.
Task = tuple[native.Source, native.Plan]


@dataclass
class Plan:
    """All of a job but its source and its ending. Jobs share it, so it never changes."""

    links: tuple[Link, ...] = ()
    operations: tuple[native.Operation, ...] = ()
    decoding: Options = field(default_factory=dict)
    encoding: Options = field(default_factory=dict)
    running: Options = field(default_factory=dict)
    engine: Options = field(default_factory=dict)

    def then(self, name: str, options: Mapping[str, Any]) -> "Plan":
        """The plan with one more link. Its options are checked now, as far as they can be with no source."""
        link = _plain_link(name, **options) if PICTURES.isdisjoint(options) else _link(name, options, self.engine)
        if not self.links:
            return link
        return Plan(
            links=self.links + link.links,
            operations=self.operations + link.operations,
            decoding=self.decoding | link.decoding,
            encoding=self.encoding | link.encoding,
            running=self.running | link.running,
            engine=self.engine | link.engine,
        )

    def __post_init__(self) -> None:
        self._delay = _delay_of(self.running.get("delay"))
        self._parsed = native.Plan(self.operations, {"color": "srgb", **self.decoding}, self.running.get("timeout"))

    def task(self, source: Held) -> Task:
        """For one run on `source`."""
        return _sources.lend(source, self._delay), self._parsed

    def encoding_for(self, format: str, options: Mapping[str, Any]) -> tuple[Options, list[Warning]]:
        """A file's settings, from the plan's options and then these, and warnings of any that it does not heed."""
        encoding, ignored = _encoding(format, **options)
        if not self.encoding:
            return encoding, ignored
        return self.encoding | encoding, self.idle(encoding["format"]) + ignored

    def idle(self, format: str) -> list[Warning]:
        """A warning for each of its options that a result in `format` does not heed."""
        if not self.encoding:
            return []
        is_laid = any(name == "composite" and options.get("background") for name, options in self.links)
        return idle(self.encoding | {"background": None} if is_laid else self.encoding, format)

    def __reduce__(self) -> tuple[Any, ...]:
        return _of_links, (self.links,)


def _delay_of(given: Any) -> _sources.Delay | None:
    """Python's own numbers, from a number or from any kind of sequence."""
    delay = given.tolist() if hasattr(given, "tolist") else given
    if delay is None or isinstance(delay, (int, float)):
        return delay
    if isinstance(delay, (list, tuple)) and all(isinstance(each, Real) for each in delay):
        return [float(each) for each in delay]
    raise BadOptionsError(f"delay: expected a number of milliseconds, or one for each frame, not {given!r}")


EMPTY = Plan()


@remembered
def _encoding(format: str, /, **options: Any) -> tuple[Options, list[Warning]]:
    format = native.Ending.format_named(str(format))
    own = FILE_OPTIONS.sort(options)["encoding"]
    return {**own, "format": format}, idle(own, format)


@remembered
def file_ending(**encoding: Any) -> native.Ending:
    """For the settings that `Plan.encoding_for` gives."""
    return native.Ending.file(encoding)


@remembered
def _plain_link(name: str, /, **options: Any) -> Plan:
    return _link(name, options, {})


def _link(name: str, options: Mapping[str, Any], earlier_settings: Options) -> Plan:
    options = {option: _hold(option, value) for option, value in options.items()}
    groups = SORTERS[name].sort(options)
    settings = earlier_settings | groups["engine"]
    operations = (_operation(name, groups[name], settings), *_effects(groups, settings))
    return Plan(((name, options),), operations, **{group: groups[group] for group in SHARED})


def _of_links(links: tuple[Link, ...]) -> Plan:
    plan = EMPTY
    for name, options in links:
        plan = plan.then(name, options)
    return plan


def _hold(option: str, value: Any) -> Any:
    """Reads an option's pictures. Other options stay as they are."""
    if option not in PICTURES or value is None:
        return value
    if option in ("protect", "remove") and isinstance(value, (list, tuple)):
        return [_hold(option, mask) for mask in value]
    if option in ("protect", "remove") and isinstance(value, str) and native.Guide.of_text(value):
        return value
    try:
        return _sources.hold_whole(value)
    except FrameseamError as error:
        raise type(error)(f"{option}: {error}") from error


def _operation(name: str, options: Options, settings: Options) -> native.Operation:
    guides = []
    for option in ("importance", "protect", "remove", "use_map"):
        given = options.pop(option, [])
        for picture in given if isinstance(given, list) else [given]:
            guides.append((option, _guide(option, picture, settings)))
    make = native.Operation.composite if name == "composite" else native.Operation.seamcarve
    return make(options, guides)


def _guide(option: str, picture: Held, settings: Options) -> native.Guide:
    if isinstance(picture, str) and (guide := native.Guide.of_text(picture)):
        return guide
    if option != "use_map":
        ending = native.Ending("weights" if option == "importance" else "mask")
        guide = _read(option, picture, {"frame": 0}, ending, settings)
        assert isinstance(guide, native.Guide)
        return guide
    if not isinstance(picture, bytes):
        raise BadOptionsError("use_map: expected the file that `seam_map` gave, or its path")
    return native.Guide.of_seam_map(picture)


def _effects(groups: dict[str, Options], settings: Options) -> list[native.Operation]:
    if not groups["retime"] and not groups["overlay"]:
        return []
    return native.Operation.effects(groups["retime"], _overlay(groups["overlay"], settings))


def _overlay(options: Options, settings: Options) -> tuple[Options, bytes] | None:
    if not options:
        return None
    if (picture := options.get("overlay")) is None:
        raise BadOptionsError(f"{next(iter(options))} needs an overlay")
    if not isinstance(picture, bytes):
        picture = _read("overlay", picture, {}, file_ending(format="png"), settings)
    return {**options, "overlay": []}, picture


def _read(option: str, picture: Held, decoding: Options, ending: native.Ending, settings: Options) -> Any:
    """Runs a job on one of an option's pictures, where that lies, under the limits in `settings`."""
    limits = {name: value for name, value in settings.items() if name != "backend"}
    engine = place(limits, "cpu", None, _sources.gpu_of(picture)).engine()

    def make(stop: native.Stop | None) -> tuple[Any, list[Warning]]:
        task = Plan(decoding={"color": "keep", **decoding}).task(picture)
        result, warnings = engine.run(task, ending, stop)
        if isinstance(result, FrameseamError):
            raise result
        return result, [type(warning)(f"{option}: {warning}") for warning in warnings]

    try:
        return Call(make).wait()
    except FrameseamError as error:
        raise type(error)(f"{option}: {error}") from error
