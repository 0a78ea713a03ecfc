"""One run, from the listing of the routes to the report."""

import asyncio
import hashlib
from dataclasses import replace
from pathlib import Path

import camber
from camber import _native
from camber._chunks import read_range
from camber._console import show
from camber.fleet._catalog import find_routes
from camber.fleet._cluster import connected, node_resources, plan_staff
from camber.fleet._messages import counted, say
from camber.fleet._progress import Progress
from camber.fleet._settings import Settings, kind_of
from camber.fleet._storage import open_storage
from camber.fleet._table import Table, open_table


def run(
    artifact: Path, source: str, output: str, settings: Settings, address: str | None, workers: int | None, retry: bool
) -> bool:
    """Bring the table up to date with the routes, and return whether nothing is broken."""
    content = read_range(artifact)
    storage = open_storage(source)
    routes, left_out = find_routes(storage)
    made_with = {
        "the artifact of SHA-256": hashlib.sha256(content).hexdigest(),
        "camber": camber.__version__,
        "ROUTES": storage.location,  # under another folder, the same routes would come again by other names
        **settings.as_flags(),
    }
    with open_table(open_storage(output), made_with) as table:
        settings = as_the_table_was_made(settings, table)
        everything = [Progress(route, table) for route in routes]
        for progress in everything if retry else ():
            progress.forget_broken()
        unfinished = [progress for progress in everything if progress.needs_a_worker()]
        rows = 0
        if unfinished:
            cpus = workers and min(workers, len(unfinished)) * settings.threads
            with connected(address, cpus, len(content)):
                from camber.fleet._crew import Crew  # this imports Ray

                if settings.device == "auto":
                    settings = replace(settings, device=best_device(artifact, settings.target))
                staff = plan_staff(workers, len(unfinished), settings.threads, settings.device != "cpu", not address)
                crew = Crew(content, str(artifact), settings, storage, table)
                del content
                asyncio.run(crew.replay(unfinished, staff))
                rows = crew.rows_written
        return report(everything, left_out, table, rows)


def as_the_table_was_made(settings: Settings, table: Table) -> Settings:
    """Another variant of the artifact may give other bits, and another release other columns."""
    if table.variant is None:
        return settings
    if kind_of(settings.device) not in ("auto", table.variant.device):
        raise table.mismatch("--device", table.variant.device, settings.device)
    if settings.target not in (None, table.variant.target):
        raise table.mismatch("--target", table.variant.target, settings.target)
    settings = replace(settings, columns=replace(settings.columns, absent=table.absent_columns))
    return replace(settings, device=table.variant.device) if settings.device == "auto" else settings


def best_device(artifact: Path, target: str | None) -> str:
    """Ray must be told before a worker starts whether it needs a GPU."""
    if target:
        return next((kind for kind in ("cuda", "opencl") if target.startswith(kind)), "cpu")
    if not any(gpus for _, gpus in node_resources()):
        return "cpu"
    targets = _native.describe_artifact(bytes(artifact))["targets"]
    return next((kind for kind in ("cuda", "opencl") if any(each.startswith(kind) for each in targets)), "cpu")


def report(routes: list[Progress], left_out: list[str], table: Table, new_rows: int) -> bool:
    faults = [fault for progress in routes for fault in progress.faults()]
    present = {progress.id for progress in routes}
    if gone := sum(route not in present for route in table.outcomes):
        say("note", f"the table keeps what it has of {counted(gone, 'route')} no longer under ROUTES")
    for line in (*left_out, *(line for _, line in faults)):
        say("error", line)
    segments = counted(sum(progress.segments_with_rows() for progress in routes), "segment")
    lost = sum(count for count, _ in faults)
    show(f"{counted(len(routes), 'route')}: {segments} in the table, {lost} broken or missing, {new_rows} new rows")
    return not (faults or left_out)
