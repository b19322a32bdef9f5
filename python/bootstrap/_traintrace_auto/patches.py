"""Watching the calls of a library's function, in a way that cannot change their outcome."""

from __future__ import annotations

import functools
import sys
from types import CodeType
from typing import TYPE_CHECKING, Any, Callable, Generator, Iterable, Optional, TypeVar

if TYPE_CHECKING:
    from .process import Process

# A hook gets the call's arguments, before the call. If it is a generator, the call is made where
# it yields, and the result is sent to it. If the call raises, the generator is closed.
Around = Generator[None, Any, None]
Hook = Callable[..., Optional[Around]]
Function = TypeVar("Function", bound=Callable[..., Any])


def _never() -> bool:
    return False


class Patches:
    def __init__(self) -> None:
        # True in code that torch.compile is tracing, where reading a clock would break the graph.
        self.is_traced: Callable[[], bool] = _never
        self._process: Process | None = None
        self._uncompiled: list[CodeType] = []
        self._skip_code: Callable[[CodeType], object] | None = None

    def install(self, process: Process) -> None:
        if self._process is None:
            self._process = process
            process.after_import("torch", self._found_torch)
            process.after_import("torch._dynamo.eval_frame", self._found_dynamo)

    def wrap(self, owner: Any, name: str, hook: Hook, aliases: Iterable[str] = ()) -> None:
        """Hooks a function of a module or class. `aliases` are the modules that re-export it."""
        topic = f"{owner.__name__}.{name}"
        try:
            original = getattr(owner, name)
            wrapper = self._wrapper(original, self.uncompiled(hook), topic)
            setattr(owner, name, wrapper)
        except (AttributeError, TypeError) as error:
            return self.complain(topic, error)
        for module in map(sys.modules.get, aliases):
            if module and vars(module).get(name) is original:
                setattr(module, name, wrapper)

    def uncompiled(self, function: Function) -> Function:
        """After a graph break, torch.compile takes on every function that runs. Not this one."""
        if self._skip_code:
            self._skip_code(function.__code__)
        else:
            self._uncompiled.append(function.__code__)
        return function

    def complain(self, topic: str, error: Exception) -> None:
        if self._process:
            self._process.warn(topic, f"cannot watch {topic}: {error!r}")

    def _wrapper(self, original: Any, hook: Hook, topic: str) -> Any:
        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if self.is_traced():
                return original(*args, **kwargs)
            around = None
            try:
                around = hook(*args, **kwargs)
                if around and next(around, True):
                    around = None
            except Exception as error:
                self.complain(topic, error)
            try:
                result = original(*args, **kwargs)
            except BaseException as error:
                # From Python 3.11, this leaves our frame out of the program's traceback.
                error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
                if around:
                    around.close()
                raise
            if around:
                try:
                    # Unlike `send`, this need not make an exception to say that the hook is over.
                    next(around, None) if result is None else around.send(result)
                except StopIteration:
                    pass
                except Exception as error:
                    self.complain(topic, error)
            return result

        return self.uncompiled(wrapper)

    def _found_torch(self, torch: Any) -> None:
        before_2_3 = getattr(torch._utils, "is_compiling", _never)
        self.is_traced = getattr(vars(torch).get("compiler"), "is_dynamo_compiling", before_2_3)

    def _found_dynamo(self, eval_frame: Any) -> None:
        native = sys.modules["torch"]._C._dynamo.eval_frame  # where it was before 2.7
        self._skip_code = skip = getattr(eval_frame, "skip_code", None) or native.skip_code
        while self._uncompiled:
            skip(self._uncompiled.pop())


PATCHES = Patches()
