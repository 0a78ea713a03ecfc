"""What is left to do of one route, from its files and the table's."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from camber.fleet._catalog import Route, Segment, is_video
from camber.fleet._storage import File
from camber.fleet._table import Table, digest, route_id


class Step(NamedTuple):
    segment: Segment
    key: str  # covers this segment's files, and those of each one before it since the history began


def kind_of_file(name: str) -> str:
    """Files of a kind stand in for each other, as frames.csv and frames.jsonl do, or rlog.zst and qlog."""
    stem = name.partition(".")[0]
    return "log" if stem in ("rlog", "qlog") else stem


def is_recorded(name: str, file: File | None) -> bool:
    """A device that is switched off may have made a file and written nothing."""
    return file is not None and (kind_of_file(name) == "frames" or file.stamp is None or file.stamp.size > 0)


class Progress:
    def __init__(self, route: Route, table: Table) -> None:
        self.route, self.id = route, route_id(route.name)
        self.failures: dict[int, str] = {}  # that need not be the files' fault, so the next run tries again
        self.deaths: Counter[int] = Counter()
        self.notes: set[str] = set()  # that the user has had
        self._segments = {segment.number: segment for segment in route.segments}
        self._table, self._outcomes = table, table.outcomes[self.id]

    def next_stretch(self) -> list[Step]:
        """The first segment with no outcome, after those that make its history; empty if the route is done.

        Drops what the table has of the route that no longer follows from its files.
        """
        for number in self._outcomes.keys() - {segment.number for segment in self._playable()}:
            self._table.drop(self.id, number)
        if stretch := self._find_stretch():
            self._drop_from(stretch[-1].segment.number)
        return stretch

    def needs_a_worker(self) -> bool:
        """If so, nothing is dropped yet: the run may never get one."""
        return not self._table.variant or bool(self._find_stretch() or self.next_stretch())

    def forget_broken(self) -> None:
        for number in [number for number, outcome in self._outcomes.items() if outcome.is_broken]:
            self._table.drop(self.id, number)

    def files_of(self, segment: Segment) -> dict[str, File]:
        """Those of its own that are read, by their plain names."""
        files = {name: segment.files[name] for name in self._wanted if is_recorded(name, segment.files.get(name))}
        spare_logs = [name for name in files if kind_of_file(name) == "log"][1:]
        return {name: file for name, file in files.items() if name not in spare_logs}

    def inputs_of(self, segment: Segment) -> dict[str, File]:
        """Those, and the logs on either side, by their paths in a route that holds nothing else."""
        inputs = {f"{segment.number}/{name}": file for name, file in self.files_of(segment).items()}
        for number in (segment.number - 1, segment.number + 1):
            if (neighbour := self._segments.get(number)) and not neighbour.fault:
                for name, file in self.files_of(neighbour).items():
                    if kind_of_file(name) == "log" and file.stamp:
                        inputs[f"{number}/{name}"] = file
        return inputs

    def segments_with_rows(self) -> int:
        return sum(not outcome.is_broken for outcome in self._outcomes.values())

    def faults(self) -> Iterator[tuple[int, str]]:
        """For each fault, how many segments it costs and a line that names them."""
        for before, after in pairwise(segment.number for segment in self.route.segments):
            if count := after - before - 1:
                which = f"segment {before + 1} is" if count == 1 else f"segments {before + 1} to {after - 1} are"
                yield count, f"route '{self.route.name}': {which} missing"
        for segment in self.route.segments:
            outcome, cause = self._outcomes.get(segment.number), self._fault_of(segment)
            if outcome and outcome.is_broken:
                cause = self._table.cause_of(outcome)
            if cause:
                yield 1, f"route '{self.route.name}': segment {segment.number} ('{segment.folder}') is broken: {cause}"

    @cached_property
    def _wanted(self) -> list[str]:
        """As `replay` chooses: the best video that any segment has, with the wide camera if that is the road's."""
        assert self._table.variant
        names = self._table.variant.files
        videos = [name for name in names if is_video(name)]
        found = [
            name for name in videos if any(is_recorded(name, each.files.get(name)) for each in self.route.segments)
        ]
        cameras = [name for name in found if name != "qcamera.ts"] or found or videos[:1]
        return cameras + [name for name in names if not is_video(name)]

    @cached_property
    def _needed(self) -> dict[str, str]:
        """A name for each kind of file that a segment must have, since others have it besides those before it."""
        needed = {kind_of_file(self._wanted[0]): self._wanted[0]}
        held = [self.files_of(segment) for segment in self.route.segments]
        for name in self._wanted:
            if any(name in files and needed.keys() <= set(map(kind_of_file, files)) for files in held):
                needed.setdefault(kind_of_file(name), "log" if kind_of_file(name) == "log" else name)
        return needed

    def _playable(self) -> list[Segment]:
        return [segment for segment in self.route.segments if not self._fault_of(segment)]

    def _find_stretch(self) -> list[Step]:
        stretch: list[Step] = []
        for segment in self._playable():
            if stretch and stretch[-1].segment.number != segment.number - 1:
                stretch = []
            stamps = ((path.removeprefix(f"{segment.number}/"), x.stamp) for path, x in self.inputs_of(segment).items())
            key = digest([stretch[-1].key if stretch else None, sorted(stamps)])
            stretch.append(Step(segment, key))
            outcome = self._outcomes.get(segment.number)
            if outcome is None or outcome.key != key:
                return stretch
            if outcome.is_broken:
                stretch = []
        return []

    def _fault_of(self, segment: Segment) -> str | None:
        if cause := segment.fault or self.failures.get(segment.number):
            return cause
        files = self.files_of(segment)
        if self._wanted[0] not in files:
            return f"it has no {self._wanted[0]}"
        # Without its wide camera or its calibration, a segment would give other rows, and no error.
        for kind, name in self._needed.items():
            if kind not in map(kind_of_file, files):
                return f"it has no {name}, as others of its route do"
        odd = [name for name, file in files.items() if file.stamp is None]
        return f"{odd[0]} is not a regular file" if odd else None

    def _drop_from(self, number: int) -> None:
        """An outdated outcome, and those that were built on its history."""
        while outcome := self._outcomes.get(number):
            self._table.drop(self.id, number)
            if outcome.is_broken:
                return
            number += 1
