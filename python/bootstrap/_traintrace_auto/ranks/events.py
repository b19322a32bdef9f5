"""What the training thread tells the ledger. An event is a time, one of these, and a value."""

from typing import Tuple

Event = Tuple[float, int, float]

# It begins an activity. They do not nest: a collective within a save is part of the save.
NOTHING = 0
JOINING = 1
FETCHING = 2  # the value tells one loader from another
SAVING = 3
LOADING = 4
COMPILING = 5
WAITING = 6  # for a collective

LEFT = 7  # the activity is over; the value is 1 if it found its loader exhausted
BACKWARD = 8  # a backward pass begins
STEPPED = 9  # the value is the seconds spent on garbage collection so far
MOVED = 10  # some other sign of progress, from any thread
EVALUATING = 11  # by a framework's word; the value is 1 at the start and 0 at the end
STARTED = 12  # start-up is over, by a framework's word
DEVICE_WAITED = 13  # the value is the seconds that a GPU has waited for a collective
