"""Holds JSON to the operator's own types, since serde skips a misspelt key in silence."""

import re
from datetime import datetime
from pathlib import Path

API = Path(__file__).resolve().parents[2] / "src/api"
SOURCE = "".join(
    (API / f"{name}.rs").read_text()
    for name in ("death", "heartbeat", "last_words", "stack", "training")
)


def _camel(name):
    return name[0].lower() + re.sub(r"_(.)", lambda it: it[1].upper(), name[1:])


def _bodies(kind):
    return re.findall(rf"^pub {kind} (\w+) \{{$(.*?)^\}}", SOURCE, re.MULTILINE | re.DOTALL)


STRUCTS = {
    name: {_camel(field): kind for field, kind in re.findall(r"\n    pub (\w+): (.+),", body)}
    for name, body in _bodies("struct")
}
ENUMS = {
    name: set(map(_camel, re.findall(r"\n    (\w+),", body))) for name, body in _bodies("enum")
}
PLAIN = {
    "bool": lambda it: type(it) is bool,
    "String": lambda it: type(it) is str,
    "Timestamp": lambda it: datetime.fromisoformat(it).tzinfo is not None,
    "u32": lambda it: type(it) is int and 0 <= it < 2**32,
    "u64": lambda it: type(it) is int and 0 <= it < 2**64,
    "i32": lambda it: type(it) is int and abs(it) < 2**31,
    "f32": lambda it: type(it) in (int, float),
    "f64": lambda it: type(it) in (int, float),
}


def check(value, kind):
    outer, _, inner = kind.removesuffix(">").partition("<")
    if outer in ("Option", "Vec"):
        for item in value if outer == "Vec" else [value]:
            check(item, inner)
    elif kind in STRUCTS:
        for key, item in value.items():
            assert key in STRUCTS[kind], f"{kind} has no {key}"
            check(item, STRUCTS[kind][key])
    else:
        is_valid = value in ENUMS[kind] if kind in ENUMS else PLAIN[kind](value)
        assert is_valid, f"{value!r} is no {kind}"
