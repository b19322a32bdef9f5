"""What the whole process shares: its rank, and its log."""

import logging
import sys

from traintrace._traintrace_auto.process import PROCESS, Process

# Where the operator's bootstrap ran first, it has the rank's span and the signal handler already.
process: Process = getattr(sys.modules.get("_traintrace_auto"), "PROCESS_V1", PROCESS)

logger = logging.getLogger("traintrace")
if logger.level == logging.NOTSET:
    logger.setLevel(logging.INFO)
process.say = logger.warning


def announce(message: str) -> None:
    """Logs at INFO, and is heard even in a script that never set logging up."""
    if logger.hasHandlers():
        logger.info(message)
    elif logger.isEnabledFor(logging.INFO):
        print(message, file=sys.stderr)
