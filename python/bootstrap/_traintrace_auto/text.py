"""The program's own words, made fit to leave its process."""

from __future__ import annotations

import re
from typing import Mapping


def message_of(error: BaseException) -> str:
    try:
        return "" if hasattr(error, "cmd") else str(error)  # a subprocess error's is its command
    except Exception:
        return ""


def redact(text: str, environ: Mapping[str, str]) -> str:
    for name, value in environ.items():
        if len(value) >= 6 and re.search("TOKEN|SECRET|PASSW|CREDENTIAL|KEY|HEADERS", name.upper()):
            text = text.replace(value, "REDACTED")
    text = re.sub(r"://([^/\s]*|[^/\s:]*:\S{0,500})@", "://REDACTED@", text)
    return re.sub(r"(://[^\s?]{1,2000}\?)[^\s'\"]+", r"\1REDACTED", text)


def shorten(text: str, most: int) -> str:
    """Both ends of a message matter: the start says what, and the end often says why."""
    half = (most - 3) // 2
    return text if len(text) <= most else f"{text[:half]} … {text[-half:]}"
