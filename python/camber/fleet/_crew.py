"""Handing routes to workers, replacing those that die, and putting their rows into the table."""

import asyncio
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import ray
from ray import exceptions

import camber
from camber._errors import UnavailableError
from camber.fleet._catalog import Segment
from camber.fleet._cluster import Staff
from camber.fleet._messages import counted, reason, say
from camber.fleet._progress import Progress, Step
from camber.fleet._settings import Settings, Variant
from camber.fleet._storage import Storage
from camber.fleet._table import Table
from camber.fleet._worker import Played, Worker

ATTEMPTS = 3  # of a segment, or of a worker's start
WAIT_NOTE_SECONDS = 30
WAIT_LIMIT_SECONDS = 900  # with no worker at all
# A lost node takes the blocks that its workers had made with it.
DEATHS = (exceptions.RayActorError, exceptions.OutOfMemoryError, exceptions.ObjectLostError)


def last_words(death: BaseException) -> str:
    """Ray's account begins with ids and tracebacks, and ends with the cause."""
    return str(death).strip().rpartition("\n")[2]


@dataclass
class Hand:
    """A worker, as the driver knows it."""

    actor: Any
    pid: int = 0
    node: str = ""

    def __str__(self) -> str:
        return f"worker {self.pid} of node {self.node}" if self.pid else "a new worker"

    async def call(self, method: str, *arguments: object) -> Any:
        try:
            return await getattr(self.actor, method).remote(*arguments)
        except exceptions.RayTaskError as error:
            if isinstance(error.cause, camber.Error):
                raise type(error.cause)(f"{error.cause} ({self})") from None
            if isinstance(error.cause, OSError | ImportError | MemoryError):
                raise UnavailableError(f"{reason(error.cause)} ({self})") from None
            raise

    async def is_alive(self) -> bool:
        """So that a worker that died while it was idle is not held against a segment."""
        try:
            await self.call("identify")
        except DEATHS:
            return False
        return True


class Crew:
    def __init__(self, artifact: bytes, name: str, settings: Settings, routes: Storage, table: Table) -> None:
        self.rows_written = 0
        self._artifact = ray.put(np.frombuffer(artifact, np.uint8))  # as an array, a node's workers share one copy
        self._name, self._settings, self._routes, self._table = name, settings, routes, table
        self._waiting: asyncio.Queue[Progress] = asyncio.Queue()
        self._ready = 0
        self._nodes_served: set[str] = set()

    async def replay(self, routes: Sequence[Progress], staff: Staff) -> None:
        for progress in sorted(routes, key=lambda each: -len(each.route.segments)):  # so that no long one comes last
            self._waiting.put_nowait(progress)
        posts = [self._keep_post(staff) for _ in range(staff.count)]
        tasks = [asyncio.create_task(each) for each in (self._waiting.join(), self._watch(), *posts)]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:  # the first ends with the work, and the others only by raising
                task.result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _watch(self) -> None:
        idle = 0
        while idle < WAIT_LIMIT_SECONDS:
            await asyncio.sleep(1)
            idle = 0 if self._ready else idle + 1
            if idle == WAIT_NOTE_SECONDS:
                say("note", "waiting for Ray to find room for a worker")
        raise UnavailableError(f"Ray has had no room for a worker for {WAIT_LIMIT_SECONDS} s")

    async def _keep_post(self, staff: Staff) -> None:
        """A worker takes a route only once it is ready, so one that Ray cannot place holds nothing up."""
        actors = ray.remote(Worker).options(num_cpus=staff.cpus, num_gpus=staff.gpus, scheduling_strategy="SPREAD")
        false_starts = 0
        while True:
            hand = Hand(actors.remote())
            try:
                await self._prepare(hand)
                false_starts = 0
                await self._work(hand)
            except DEATHS as error:
                false_starts += 1
                if false_starts == ATTEMPTS:
                    need = "every node needs camber[fleet]"
                    raise UnavailableError(f"workers die as they start ({need}): {last_words(error)}") from None
            finally:
                ray.kill(hand.actor)

    async def _prepare(self, hand: Hand) -> None:
        hand.pid, hand.node, version = await hand.call("identify")
        if version != camber.__version__:
            raise UnavailableError(f"{hand} has camber {version}, but the driver has {camber.__version__}")
        settings = self._settings
        if self._table.variant:
            settings = replace(settings, target=self._table.variant.target)
        variant: Variant = await hand.call("load", self._artifact, self._name, settings, self._routes)
        if self._table.variant is None:
            self._table.begin(variant)
        elif (variant.device, variant.target) != (self._table.variant.device, self._table.variant.target):
            raise UnavailableError(
                f"{hand} runs the variant {variant.target}, whose bits may differ from those of the table's"
                f" {self._table.variant.target}; start a new table, with a --target that every node runs"
            )
        say("note", f"{hand} has loaded the artifact ({variant.target})")

    async def _work(self, hand: Hand) -> None:
        """Returns when the worker has died."""
        self._ready += 1
        try:
            while True:
                progress = await self._waiting.get()
                survived = await hand.is_alive() and await self._replay_route(hand, progress)
                if not survived:
                    self._waiting.put_nowait(progress)
                self._waiting.task_done()
                if not survived:
                    return
        finally:
            self._ready -= 1

    async def _replay_route(self, hand: Hand, progress: Progress) -> bool:
        """Returns whether the worker survived. A history cannot be saved, so one that it lacks is replayed."""
        held: Step | None = None  # the step whose history the worker has
        while stretch := await asyncio.to_thread(progress.next_stretch):
            index = stretch.index(held) + 1 if held and held in stretch else 0
            step, number = stretch[index], stretch[index].segment.number
            try:
                played = await self._play(hand, progress, step, restart=index == 0, keep=step is stretch[-1])
            except DEATHS as error:
                say("note", f"{hand} died in segment {number} of route '{progress.route.name}'")
                progress.deaths[number] += 1
                if progress.deaths[number] == ATTEMPTS:
                    progress.failures[number] = f"{ATTEMPTS} workers died on it; Ray says: {last_words(error)}"
                return False
            held = step if played else None
        done = counted(progress.segments_with_rows(), "segment")
        say("note", f"{hand} has finished route '{progress.route.name}', with rows of {done}")
        return True

    async def _play(self, hand: Hand, progress: Progress, step: Step, restart: bool, keep: bool) -> bool:
        segment = step.segment
        if failure := await self._deliver(hand, segment, progress):
            progress.failures[segment.number] = failure
            return False
        played: Played = await hand.call("play", progress.route.name, segment.number, restart, keep)
        for note in played.notes:
            if note not in progress.notes:  # each segment of a route may say the same
                progress.notes.add(note)
                say("note", note)
        if played.fault:
            if keep:
                await asyncio.to_thread(self._table.add_broken, progress.id, segment.number, step.key, played.fault)
            else:  # the same files played well before
                progress.failures[segment.number] = played.fault
            return False
        if keep:
            with tempfile.TemporaryFile() as parquet:
                while block := await hand.call("take_rows"):
                    parquet.write(block)
                parquet.seek(0)
                await asyncio.to_thread(self._table.add_rows, progress.id, segment.number, step.key, parquet)
            self.rows_written += played.frames
        return True

    async def _deliver(self, hand: Hand, segment: Segment, progress: Progress) -> str | None:
        """Send the segment's files unless the worker can read them itself. Returns why the driver cannot either."""
        files = progress.inputs_of(segment)
        lacking, obstacle = await hand.call("fetch", files)
        if not lacking:
            return None
        for name in lacking:
            file = files[name]
            blocks = self._routes.read(file.path)
            await hand.call("receive", file, b"")
            try:
                while block := await asyncio.to_thread(next, blocks, b""):
                    await hand.call("receive", file, block)
            except OSError as error:
                await asyncio.to_thread(self._routes.stamp, file.path)  # raises if it is the whole store that is away
                await hand.call("discard", file)
                return f"cannot read {file.path}: {reason(error)}"
        if hand.node not in self._nodes_served:
            self._nodes_served.add(hand.node)
            say("note", f"node {hand.node} cannot read '{segment.folder}' ({obstacle}), so the driver sends such files")
        return None
