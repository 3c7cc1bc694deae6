"""Parsing options takes longer than a small job does, and most programs give the same ones again and again."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

#: Values that are small, and cannot change.
PLAIN = frozenset({bool, float, int, str, type(None)})


def _is_plain(value: object) -> bool:
    return type(value) in PLAIN or type(value) is tuple and PLAIN.issuperset(map(type, value))


def remembered(function: Callable[P, T]) -> Callable[P, T]:
    """Keeps the latest results of calls whose arguments are all plain. Nothing may change a result."""
    cached: Callable[..., T] = functools.lru_cache(maxsize=256, typed=True)(function)

    @functools.wraps(function)
    def call(*arguments: P.args, **options: P.kwargs) -> T:
        is_plain = all(map(_is_plain, (*arguments, *options.values())))
        return (cached if is_plain else function)(*arguments, **options)

    return call
