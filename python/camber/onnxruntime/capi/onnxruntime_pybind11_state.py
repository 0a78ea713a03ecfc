"""ONNX Runtime's exceptions, which are all camber.Error too."""

from camber._errors import Error

__all__ = [
    "Fail",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "NoSuchFile",
    "NotImplemented",
    "RuntimeException",
]


class Fail(Error):
    """The model could not be compiled or run."""


class InvalidArgument(Error):
    """An input or a name is not one of the model's."""


class NoSuchFile(Error):
    """The model's file is missing."""


class InvalidProtobuf(Error):
    """The model is not an ONNX file."""


class NotImplemented(Error):
    """camber lacks an option or a type that ONNX Runtime has."""


# ONNX Runtime tells these apart from Fail and camber does not, so a handler for any of them catches all.
InvalidGraph = Fail
RuntimeException = Fail
