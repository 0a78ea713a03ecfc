"""The exceptions, which the extension module raises too."""


class Error(Exception):
    """Anything that camber refuses or fails to do. The message names the cause."""

    __module__ = "camber"


class NonFiniteError(Error):
    """A step gave NaN or infinity and was discarded. The next one runs as if it had never been."""

    __module__ = "camber"


class DeviceError(Error):
    """The device is absent, or it failed."""

    __module__ = "camber"


class DeadlineError(Error):
    """A load or a step took longer than `load_timeout` or `step_timeout`, and was given up."""

    __module__ = "camber"


class UnavailableError(Error):
    """The machine is at fault and not the input: a disk, a tool, a service, or no variant for its processor."""

    __module__ = "camber"


class MismatchError(Error):
    """A model did not give its golden outputs, so it was not pushed, or not installed."""

    __module__ = "camber.tank"


class Cancelled(Error):
    """The work was stopped on request. What a pull had fetched is kept for the next one."""

    __module__ = "camber.tank"


class SegmentError(Error):
    """A segment of a route is missing a file, is damaged, or does not go with those before it."""

    __module__ = "camber.routes"
