"""What existing openpilot and sunnypilot code expects of a model: metadata files, `raw_pred` and runners."""

from camber.compat._metadata import add_raw_pred, read_metadata, write_metadata
from camber.compat._runners import Runner, SplitRunner

__all__ = ["Runner", "SplitRunner", "add_raw_pred", "read_metadata", "write_metadata"]
