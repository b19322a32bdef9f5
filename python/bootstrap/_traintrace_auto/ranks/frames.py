"""Stacks as a user knows them: short file names, and which frames are their own code.

    describe(of_frame(frame))   describe(of_traceback(tb))   describe(of_dump(text), roots)

Every stack here has its innermost frame first.
"""

from __future__ import annotations

import os
import re
import sys
from types import FrameType, TracebackType
from typing import Any, Dict, Iterable, NamedTuple, Sequence, Tuple

Place = Tuple[str, int, str]  # a file as Python knows it, a line and a function
Frame = Dict[str, Any]  # the operator's `Frame`

MAX_FRAMES = 48
MAX_NAME = 160

_OURS = re.compile(r"(^|/)(_traintrace_auto/|sitecustomize\.py$)|-packages/traintrace/")
_INSTALLED = re.compile(r".*/(?:site|dist)-packages/(.+)|.*/lib(?:64)?/python3\.\d+t?/(.+)")
_GENERATED = re.compile(r".*/(torchinductor_[^/]*/.+)")
# These are libraries wherever they are, as in an image that has built them from a checkout.
_FRAMEWORKS = "torch transformers accelerate lightning pytorch_lightning deepspeed jax".split()
_THREAD = re.compile(r"(Current thread|Thread) 0x([0-9a-f]+)|Stack \(most recent call first\)")
_LINE = re.compile(r'  File "(.*)", line (\d+|\?\?\?) in (.*)')
_ESCAPE = re.compile(r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|U([0-9a-f]{8}))")


class Roots(NamedTuple):
    """Where one process's code lives."""

    script: str = ""  # the main module's file, or `<string>` for `python -c`
    directory: str = ""  # the working directory
    package: str = ""  # the main module's top package, which is the user's even if installed
    libraries: Sequence[str] = ()  # the directories of frameworks

    @classmethod
    def here(cls) -> Roots:
        main = sys.modules.get("__main__")
        program = (getattr(sys, "argv", None) or [""])[0]
        unnamed = {"-c": "<string>", "-": "<stdin>", "": "<stdin>", "-m": ""}
        script = getattr(main, "__file__", None) or unnamed.get(program, program)
        package = (getattr(main, "__package__", None) or "").partition(".")[0]
        files = (getattr(sys.modules.get(name), "__file__", None) for name in _FRAMEWORKS)
        try:
            directory = os.getcwd()
        except OSError:  # it has been removed
            directory = ""
        return cls(script, directory, package, [os.path.dirname(file) for file in files if file])

    def shorten(self, file: str) -> tuple[str, bool]:
        """A file's short name, and whether it is the user's own."""
        if file.startswith("<"):
            return file, file == self.script
        path = os.path.normpath(os.path.join(self.directory, file))
        script = os.path.normpath(os.path.join(self.directory, self.script))
        for library in self.libraries:
            if path.startswith(library + "/"):
                return path[len(os.path.dirname(library)) :].lstrip("/"), False
        if found := _INSTALLED.match(path) or _GENERATED.match(path):
            name = found[found.lastindex or 0]
            is_main = bool(self.package) and name.startswith(self.package + "/")
            return name, is_main and "-packages/" in path
        if path == script and os.path.basename(os.path.dirname(path)) == "bin":
            return os.path.basename(path), path.endswith(".py")  # else a console script
        # `python -m a.b` is known by a/b.py, and `python a/b.py` by b.py.
        home = "" if self.package or self.script[:1] in "<" else os.path.dirname(script)
        for root in filter(None, (home, home and os.path.realpath(home), self.directory)):
            if path.startswith(root.rstrip("/") + "/"):
                return path[len(root) :].lstrip("/"), True
        return path, True


def of_frame(frame: FrameType | None) -> list[Place]:
    places = []
    while frame is not None:
        places.append((frame.f_code.co_filename, frame.f_lineno or 0, frame.f_code.co_name))
        frame = frame.f_back
    return places


def of_traceback(traceback: TracebackType | None) -> list[Place]:
    places = []
    while traceback is not None:
        code = traceback.tb_frame.f_code
        places.append((code.co_filename, traceback.tb_lineno or 0, code.co_name))
        traceback = traceback.tb_next
    return places[::-1]


def of_dump(text: str, thread: int | None = None) -> list[Place]:
    """One thread's stack in faulthandler's text.

    By default it is the thread that crashed, or the main one if that has no Python frames.
    """
    stacks: dict[int, list[Place]] = {}
    places: list[Place] = []
    current: list[Place] = []
    for line in text.splitlines():
        if heading := _THREAD.match(line):
            places = stacks[int(heading[2] or "0", 16)] = []
            if heading[1] != "Thread":
                current = places
        elif found := _LINE.match(line):
            number = int(found[2]) if found[2].isdecimal() else 0
            places.append((_unescape(found[1]), number, _unescape(found[3])))
    # The main thread is listed last.
    return current or places if thread is None else stacks.get(thread, [])


def describe(places: Iterable[Place], roots: Roots | None = None) -> list[Frame]:
    """Frames for the operator. `roots` are those of the stack's process, by default this one.

    Of a long stack it keeps the innermost frames, and the user's own before any library's.
    """
    roots = roots or Roots.here()
    frames: list[Frame] = []
    for file, line, function in places:
        if not _OURS.search(file):
            name, own = roots.shorten(file)
            name, function = _printable(name)[-MAX_NAME:], _printable(function)[:MAX_NAME]
            frames.append({"file": name, "line": max(line, 0), "function": function, "own": own})
    by_worth = sorted(range(len(frames)), key=lambda at: at >= 16 and not frames[at]["own"])
    return [frames[at] for at in sorted(by_worth[:MAX_FRAMES])]


def own_location(frames: Iterable[Frame]) -> str | None:
    """`FILE:LINE` of the innermost frame of the user's own code."""
    return next((f"{frame['file']}:{frame['line']}" for frame in frames if frame.get("own")), None)


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda code: chr(min(int(code[code.lastindex or 0], 16), 0x10FFFF)), text)


def _printable(text: str) -> str:
    """A file name that is not UTF-8 holds lone surrogates, which no JSON parser need accept."""
    return text.encode(errors="replace").decode()
