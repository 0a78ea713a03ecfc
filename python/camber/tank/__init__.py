"""The model tank: fetch by name, verified and cached. Each function does what the command of the same name does.

for entry in camber.tank.list("https://example.com/tank"):
    print(entry.name, entry.state)
model = camber.load(camber.tank.pull("driving/wd40", "https://example.com/tank"))
"""

from camber._errors import Cancelled, MismatchError
from camber._jobs import Progress
from camber.tank._listing import Entry, State, list
from camber.tank._options import PullOptions, StoreOptions
from camber.tank._pull import Pulled, fetch, pull
from camber.tank._push import push, yank
from camber.tank._shark import SharkModel, pull_shark
from camber.tank._upkeep import gc, pin, remove, rollback, unpin, verify

__all__ = [
    "Cancelled",
    "Entry",
    "MismatchError",
    "Progress",
    "PullOptions",
    "Pulled",
    "SharkModel",
    "State",
    "StoreOptions",
    "fetch",
    "gc",
    "list",
    "pin",
    "pull",
    "pull_shark",
    "push",
    "remove",
    "rollback",
    "unpin",
    "verify",
    "yank",
]
