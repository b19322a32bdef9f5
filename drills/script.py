"""The training script, which knows nothing of traintrace, and code planted at its `# @sites`."""

import re
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

NAME = "train.py"
TEMPLATE = (Path(__file__).parent / "train.py.in").read_text()
SITE = re.compile(r"^( *)# @(\w+)\n", re.MULTILINE)
# Ends the one planted line that a finding should point at.
HERE = "  # here"
# Where the training thread can be at fault, with `step` in scope.
IN_A_STEP = ("batch", "forward", "backward", "update", "step")
# The file that a planted fault touches as it strikes.
MARK = "fault"


@dataclass
class Script:
    steps: int = 10_000
    step_seconds: float = 0.1
    workers: int = 0
    planted: dict[str, list[str]] = field(default_factory=dict)

    def plant(self, site: str, code: str) -> None:
        if f"# @{site}\n" not in TEMPLATE:
            raise ValueError(f"the script has no site {site}")
        self.planted.setdefault(site, []).append(textwrap.dedent(code).strip("\n"))

    def strike(self, site: str, when: str, code: str, once: str = "") -> None:
        """Runs `code` where `when` holds. With a name for `once`, it does so in one life only."""
        mark = f"pathlib.Path({once or MARK!r})"
        guard = f"{when} and not {mark}.exists()" if once else when
        body = f"{mark}.exists() or {mark}.touch()\n{textwrap.dedent(code).strip()}"
        self.plant(site, f"if {guard}:\n{textwrap.indent(body, '    ')}")

    def shift_lines(self, random: Random) -> None:
        self.plant("top", "#\n" * random.randrange(1, 60))

    @property
    def text(self) -> str:
        settings = (
            f"STEPS, STEP_SECONDS, WORKERS = {self.steps}, {self.step_seconds}, {self.workers}"
        )
        planted = self.planted | {"settings": [settings]}

        def fill(site: re.Match[str]) -> str:
            return "".join(
                textwrap.indent(f"{code}\n", site[1]) for code in planted.get(site[2], [])
            )

        return SITE.sub(fill, TEMPLATE)

    @property
    def location(self) -> str:
        """FILE:LINE of the line that ends with HERE."""
        lines = enumerate(self.text.splitlines(), 1)
        (number,) = (number for number, line in lines if line.endswith(HERE))
        return f"{NAME}:{number}"
