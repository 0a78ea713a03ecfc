"""Finding the routes under a folder."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass

from camber._errors import Error
from camber.fleet._messages import say
from camber.fleet._storage import File, Listing, Storage, joined, name_of
from camber.routes import SEGMENT_FILES, segment_named


@dataclass(frozen=True)
class Segment:
    number: int
    folder: str
    files: dict[str, File]
    fault: str | None  # as far as the listing shows


@dataclass(frozen=True)
class Route:
    name: str  # its path under ROUTES, which tells namesakes in different folders apart
    segments: list[Segment]  # in order, perhaps with gaps


def find_routes(storage: Storage) -> tuple[list[Route], list[str]]:
    """The routes by name, and a line for each folder that holds, or may hold, video that is in none of them."""
    folders = storage.walk(SEGMENT_FILES)
    top = name_of(storage)
    numbered = {path: named for path in folders if (named := segment_named(posixpath.basename(path) or top))}
    # A numbered folder with no video, such as a year's, may lead to segments rather than be one.
    leading = {above for path in numbered if folders[path].files for above in ancestors(path)}
    grouped: dict[tuple[str, str], dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path, (prefix, number) in numbered.items():
        if folders[path].files or path not in leading:
            grouped[posixpath.dirname(path), prefix][number].append(path)

    prefixed = {joined(parent, prefix) for parent, prefix in grouped if prefix}
    routes = []
    for (parent, prefix), paths in grouped.items():
        segments = [make_segment(number, sorted(paths[number]), folders) for number in sorted(paths)]
        name = joined(parent, prefix) or top
        if not prefix and (name in prefixed or (not parent and (top, "") in grouped)):
            name = f"{parent or '.'}/"  # NAME/0 beside NAME--0 is another route
        if prefix or any(has_video(segment.files) or segment.fault for segment in segments):
            routes.append(Route(name.encode(errors="backslashreplace").decode(), segments))
        else:
            say("note", f"'{name}' is taken for no route, since its numbered folders have no {SEGMENT_FILES[0]}")

    left_out = []
    for path in sorted(folders.keys() - numbered.keys()):
        listing, parent = folders[path], posixpath.dirname(path)
        if listing.fault and not (parent in numbered and folders[parent].files):  # there it is a log, say
            left_out.append(listing.fault)
        elif listing.files:
            files = " and ".join(sorted(listing.files))
            line = f"'{path or top}' is not named like a segment (ROUTE--3 or 3), so nothing reads its {files}"
            if has_video(listing.files):
                left_out.append(line)
            else:
                say("note", line)
    if not routes:
        example = f"one has numbered folders, as in ROUTE--0/{SEGMENT_FILES[0]} or ROUTE/0/{SEGMENT_FILES[0]}"
        raise Error(f"there is no route under '{storage.location}'; {left_out[0] if left_out else example}")
    return sorted(routes, key=lambda route: route.name), left_out


def is_video(name: str) -> bool:
    return name.endswith((".hevc", ".ts"))


def has_video(files: dict[str, File]) -> bool:
    return any(map(is_video, files))


def ancestors(path: str) -> list[str]:
    parts = path.split("/") if path else []
    return ["/".join(parts[:count]) for count in range(len(parts))]


def make_segment(number: int, paths: list[str], folders: dict[str, Listing]) -> Segment:
    listing = folders[paths[0]]
    twins = f"'{paths[0]}' and '{paths[1]}' have the same number" if len(paths) > 1 else None
    return Segment(number, paths[0], listing.files, twins or listing.fault)
