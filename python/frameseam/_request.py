"""Hands keyword arguments to the library's request layer, which parses and checks them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from _frameseam import native

from . import _sources, _values
from ._calls import Call
from ._engines import Options, place
from ._memo import remembered
from ._sources import Held
from .errors import BadOptionsError, FrameseamError

#: The options that choose an engine, those that describe a source, and those that take a picture or a font.
ENGINE = frozenset(name for name, _, _ in native.options("engine"))
RUNNING = frozenset({"device", "join", "delay"})
PICTURES = {name: schema["x-file"] for name, _, schema in native.options("seamcarve") if "x-file" in schema}

#: An operation's name and its options. Pictures among those have been read, so it can go to another machine.
Link = tuple[str, Options]
#: What the library takes for one run, beside an ending.
Task = tuple[native.Source, native.Request]


@dataclass(frozen=True)
class Request:
    """All of a job but its source and its ending."""

    parsed: native.Request = field(default_factory=native.Request)
    links: tuple[Link, ...] = ()
    running: Options = field(default_factory=dict)
    engine: Options = field(default_factory=dict)

    def then(self, command: str, options: Mapping[str, Any]) -> "Request":
        """The request with one more link. Its options are checked now, as far as they can be with no source."""
        options = _values.as_text(options)
        is_plain = PICTURES.keys().isdisjoint(options)
        link = _plain_link(command, **options) if is_plain else _link(command, options, self.engine)
        return self.joined(link) if self.links else link

    def joined(self, later: "Request") -> "Request":
        """This one and then `later`, whose settings overrule these."""
        parsed = self.parsed.then(later.parsed)
        return Request(parsed, self.links + later.links, self.running | later.running, self.engine | later.engine)

    def task(self, source: Held) -> Task:
        """For one run on `source`."""
        return _sources.lend(source, self.running.get("delay")), self.parsed

    def __reduce__(self) -> tuple[Any, ...]:
        return _of_links, (self.links,)


EMPTY = Request()


def split(options: Mapping[str, Any], running: frozenset[str] = RUNNING) -> tuple[Options, Options, Options]:
    """Parts options into the library's, the `running` ones and the engine's. `None` leaves one of the last two out."""
    given = {name: value for name, value in options.items() if value is not None}
    own = {name: _delay_of(given[name]) if name == "delay" else given[name] for name in running & given.keys()}
    others = {name: value for name, value in options.items() if name not in running and name not in ENGINE}
    return others, own, {name: given[name] for name in ENGINE & given.keys()}


def describe_options(call: str, *left_out: str) -> str:
    """A list of a function's options, for its docstring."""
    lines = [f"        {name}: {help_of(schema)}\n" for name, _, schema in native.options(call) if name not in left_out]
    return "\n    Options:\n" + "".join(lines)


def help_of(schema: Mapping[str, Any]) -> str:
    """What an option does."""
    return str(schema["description"]) + (f". Default: {schema['x-default']}" if "x-default" in schema else "")


def _delay_of(given: Any) -> _sources.Delay:
    """Python's own numbers, from a number or from any kind of sequence."""
    delay = _values.plain(given)
    if isinstance(delay, (int, float)):
        return delay
    if isinstance(delay, (list, tuple)) and all(isinstance(each, Real) for each in delay):
        return [float(each) for each in delay]
    raise BadOptionsError(f"`delay`: expected a number of milliseconds, or one for each frame, not {given!r}")


@remembered
def _plain_link(command: str, /, **options: Any) -> Request:
    return _link(command, options, {})


def _link(command: str, options: Mapping[str, Any], earlier_engine: Options) -> Request:
    options = {name: _hold(name, value) for name, value in options.items()}
    others, running, engine = split(options)
    limits = {name: value for name, value in (earlier_engine | engine).items() if name != "backend"}
    for name in PICTURES.keys() & others.keys():
        others[name] = _lend(name, others[name], limits)
    parsed = Call(lambda stop: native.Request.of_call(command, others, stop)).wait()
    return Request(parsed, ((command, options),), running, engine)


def _of_links(links: tuple[Link, ...]) -> Request:
    request = EMPTY
    for command, options in links:
        request = request.then(command, options)
    return request


def _hold(option: str, value: Any) -> Any:
    """Reads an option's pictures. Other values stay as they are."""
    if option not in PICTURES or value is None or isinstance(value, str) and native.takes_as_text(option, value):
        return value
    if PICTURES[option] == "mask" and _values.is_box(value):
        return _values.box(option, value)
    if PICTURES[option] in ("mask", "font") and isinstance(value, (list, tuple)):
        return [_hold(option, each) for each in value]
    try:
        return _sources.hold_whole(value)
    except FrameseamError as error:
        raise type(error)(f"`{option}`: {error}") from error


def _lend(option: str, held: Any, limits: Options) -> Any:
    """Pairs each picture with an engine that can read it where it lies."""
    if isinstance(held, list):
        return [_lend(option, mask, limits) for mask in held]
    if held is None or isinstance(held, str):
        return held
    try:
        return _sources.lend(held, None), place(limits, "cpu", None, _sources.gpu_of(held)).engine()
    except FrameseamError as error:
        raise type(error)(f"`{option}`: {error}") from error
