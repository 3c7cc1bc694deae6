"""Waiting for a call into the library: in a thread, or in a coroutine."""

import asyncio
import threading
import warnings
from collections.abc import Callable
from typing import Generic, TypeVar

from _frameseam import native

T = TypeVar("T")

#: The frames between a warning and the user's line: `wait`, and the public function that called it.
USERS_FRAME = 3


def stop_on_signals() -> native.Stop | None:
    """What lets Ctrl-C stop a call from this thread. Python gives signals to no thread but the main one."""
    return native.Stop(on_signals=True) if threading.current_thread() is threading.main_thread() else None


class Call(Generic[T]):
    """A call that is ready to be made from any thread. It gives a result and warnings."""

    def __init__(self, make: Callable[[native.Stop | None], tuple[T, list[Warning]]]) -> None:
        self.make = make

    def wait(self) -> T:
        """Makes the call, and issues its warnings."""
        result, issued = self.make(stop_on_signals())
        for warning in issued:
            warnings.warn(warning, stacklevel=USERS_FRAME)
        return result

    async def wait_async(self) -> T:
        """The same on the event loop's executor. Cancelling the task stops the call."""
        stop = native.Stop(on_signals=False)
        try:
            result, issued = await asyncio.to_thread(self.make, stop)
        finally:
            stop.cancel()
        for warning in issued:
            warnings.warn(warning, stacklevel=USERS_FRAME)
        return result
