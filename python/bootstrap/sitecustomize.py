"""Watches an unedited training script, and joins it to its job's trace.

The operator puts this directory first on PYTHONPATH, so every interpreter in the container runs
this file. It keeps to syntax that even Python 2 parses, and does more only on 3.8 and later.
"""

import os
import sys

TYPE_CHECKING = False  # importing typing would slow every interpreter down
if TYPE_CHECKING:
    from typing import Callable  # noqa: F401

PACKAGE = "_traintrace_auto"
HERE = os.path.dirname(os.path.abspath(__file__))


def leave_the_path():
    # type: () -> None
    """Makes sys.path what it would have been without us."""
    # A final slash says that PYTHONPATH was empty. If a script has made it `$PYTHONPATH:/app`,
    # we stand where it would have had an empty entry, which is the working directory.
    entries = os.environ.get("PYTHONPATH", "").split(":")
    if len(entries) > 1 and HERE + "/" in entries and HERE in sys.path:
        try:
            at, working = sys.path.index(HERE), os.getcwd()
            later = [entry for entry in sys.path[at + 1 :] if entry != working]
            if working not in sys.path[:at]:
                sys.path[at:] = [working] + later  # noqa: RUF005
        except OSError:  # it has been removed
            pass
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]


def run_the_images_sitecustomize():
    # type: () -> None
    """Imports the module that this one hides, which then takes its place in sys.modules."""
    this = sys.modules.pop("sitecustomize")
    is_on_path = HERE in sys.path  # as it is when the package lies beside this file
    if is_on_path:
        sys.path.remove(HERE)
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)
        if is_on_path:
            sys.path.append(HERE)


def home_of_the_package():
    # type: () -> str
    """A ConfigMap's keys are flat, so the first interpreter of a pod makes a package of them.

    The copy is writable, so its bytecode is cached for the rest. It also outlasts the ConfigMap.
    """
    if os.path.isdir(os.path.join(HERE, PACKAGE)):
        return HERE
    home = os.path.join(os.environ["TRAINTRACE_WATCH_DIR"], ".python-" + str(os.geteuid()))
    if not os.path.isdir(home):
        unpack(home)
    if os.stat(home).st_uid != os.geteuid():
        raise OSError(home + " belongs to another user")
    return home


def unpack(home):
    # type: (str) -> None
    # The kubelet fills a directory before it links to its files one by one.
    source = os.path.dirname(os.path.realpath(os.path.join(HERE, "sitecustomize.py")))
    draft = home + "." + os.urandom(6).hex()
    os.mkdir(draft, 0o700)
    for key in os.listdir(source):
        if key.startswith(PACKAGE + ".") and key.endswith(".py"):
            path = os.path.join(draft, *key[:-3].split(".")) + ".py"
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(os.path.join(source, key), "rb") as original, open(path, "wb") as copy:
                copy.write(original.read())
    try:
        os.rename(draft, home)
    except OSError:  # another interpreter was quicker
        for directory, _, files in os.walk(draft, topdown=False):
            for name in files:
                os.remove(os.path.join(directory, name))
            os.rmdir(directory)


def watch():
    # type: () -> None
    from _traintrace_auto import reporter

    reporter.enter()


def join_the_trace():
    # type: () -> None
    from _traintrace_auto import tracing

    tracing.enter()


def give_back_names(loaded_before):
    # type: (set[str]) -> None
    """Lets the program have its own `queue.py` or `email/`, though we imported the standard one."""
    home = os.path.dirname(os.path.realpath(sys.argv[0]))  # for -m and -c, the working directory
    for name in set(sys.modules) - loaded_before:
        theirs = os.path.join(home, name.partition(".")[0])
        if os.path.isfile(theirs + ".py") or os.path.isfile(os.path.join(theirs, "__init__.py")):
            del sys.modules[name]


def attempt(variable, what, step):
    # type: (str, str, Callable[[], None]) -> bool
    """Takes the step if the variable asks for it. False if the package itself cannot be had."""
    if sys.version_info < (3, 8) or not os.environ.get(variable):
        return True
    loaded = set(sys.modules)
    try:
        home = home_of_the_package()
        sys.path[:] = [entry for entry in sys.path if entry != home] + [home]
        try:
            step()
        finally:
            give_back_names(loaded)
    except Exception as problem:
        sys.stderr.write("traintrace: running without " + what + ": " + str(problem) + "\n")
        return PACKAGE in sys.modules
    return True


leave_the_path()
# Watching comes first, while there is no thread: it may fork.
has_package = attempt("TRAINTRACE_WATCH", "watching", watch)
try:
    run_the_images_sitecustomize()
finally:
    if has_package:
        attempt("TRACEPARENT", "tracing", join_the_trace)
