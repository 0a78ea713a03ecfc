"""What the user asked of a run."""

from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Columns:
    """Which keys of a result to keep. Each entry is a key or a shell pattern."""

    wanted: tuple[str, ...]
    unwanted: tuple[str, ...]
    absent: tuple[str, ...] = ()  # from the files that the table already has

    def keeps(self, key: str) -> bool:
        if key in self.absent:
            return False
        return any(matches(key, each) for each in self.wanted) and not any(matches(key, each) for each in self.unwanted)


def matches(key: str, pattern: str) -> bool:
    return key == pattern or fnmatchcase(key, pattern)


@dataclass(frozen=True)
class Settings:
    focal: float | None
    wide_focal: float | None
    calib: tuple[float, ...] | None
    speed: float | None
    right_hand_drive: bool
    columns: Columns
    device: str
    target: str | None
    threads: int

    def as_flags(self) -> dict[str, object]:
        """Those that every row of a table must share, as JSON holds them. The variant is compared once it is known."""
        return {
            "--focal": self.focal,
            "--wide-focal": self.wide_focal,
            "--calib": list(self.calib or (0.0, 0.0, 0.0)),
            "--calib in place of the logs'": self.calib is not None,
            "--speed": self.speed,
            "--right-hand-drive": self.right_hand_drive,
            "--columns": sorted(set(self.columns.wanted)),
            "--without": sorted(set(self.columns.unwanted)),
        }


@dataclass(frozen=True)
class Variant:
    """What a worker made of the artifact."""

    device: str  # without its number
    target: str
    files: tuple[str, ...]  # that it reads of a segment, the best video first


def kind_of(device: str) -> str:
    return device.partition(":")[0]
