"""What is left to do of one route, from its files and the table's."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from camber.fleet._catalog import Route, Segment
from camber.fleet._storage import Stamp
from camber.fleet._table import Table, digest, route_id


class Step(NamedTuple):
    segment: Segment
    key: str  # covers this segment's files, and those of each one before it since the history began


def kind_of_file(name: str) -> str:
    """frames.csv and frames.jsonl stand in for each other."""
    return name.partition(".")[0]


class Progress:
    def __init__(self, route: Route, table: Table) -> None:
        self.route, self.id = route, route_id(route.name)
        self.failures: dict[int, str] = {}  # that need not be the files' fault, so the next run tries again
        self.deaths: Counter[int] = Counter()
        self.has_had_note = False
        self._files_found = {name for segment in route.segments for name in segment.files}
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

    def files_of(self, segment: Segment) -> dict[str, Stamp | None]:
        return {name: segment.files[name] for name in self._files_read if name in segment.files}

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

    @property
    def _files_read(self) -> tuple[str, ...]:
        assert self._table.variant
        return self._table.variant.files

    def _playable(self) -> list[Segment]:
        return [segment for segment in self.route.segments if not self._fault_of(segment)]

    def _find_stretch(self) -> list[Step]:
        stretch: list[Step] = []
        for segment in self._playable():
            if stretch and stretch[-1].segment.number != segment.number - 1:
                stretch = []
            key = digest([stretch[-1].key if stretch else None, sorted(self.files_of(segment).items())])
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
        if self._files_read[0] not in segment.files:
            return f"it has no {self._files_read[0]}"
        # As replay does. Without its wide camera or its calibration, a segment would give other rows, and no error.
        kinds = {kind_of_file(name) for name in self.files_of(segment)}
        for name in self._files_read:
            if name in self._files_found and kind_of_file(name) not in kinds:
                return f"it has no {name}, as others of its route do"
        odd = [name for name, stamp in self.files_of(segment).items() if stamp is None]
        return f"{odd[0]} is not a regular file" if odd else None

    def _drop_from(self, number: int) -> None:
        """An outdated outcome, and those that were built on its history."""
        while outcome := self._outcomes.get(number):
            self._table.drop(self.id, number)
            if outcome.is_broken:
                return
            number += 1
