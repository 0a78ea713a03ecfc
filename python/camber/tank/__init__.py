"""The model tank: fetch by name, verified and cached. Each function runs the command of the same name.

for entry in camber.tank.list("https://example.com/tank"):
    print(entry.name, entry.state)
model = camber.load(camber.tank.pull("driving/wd40", "https://example.com/tank"))
"""

from camber.tank._command import Cancelled, Progress, PullOptions, StoreOptions
from camber.tank._listing import Entry, State, list
from camber.tank._pull import Pulled, fetch, pull
from camber.tank._push import push
from camber.tank._shark import SharkModel, pull_shark
from camber.tank._upkeep import gc, pin, remove, unpin, verify

__all__ = [
    "Cancelled",
    "Entry",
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
    "unpin",
    "verify",
]
