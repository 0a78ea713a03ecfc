"""Turning a segment's results into Parquet, a row for each frame."""

from collections.abc import Iterable, Iterator, Mapping
from typing import IO

import numpy as np
import pyarrow
from pyarrow import parquet

from camber._arguments import Array
from camber._errors import Error
from camber.fleet._settings import Columns, matches

ROW_GROUP_BYTES = 8 << 20
ARRAY_OVERHEAD_BYTES = 128
PLACE = ("route", "segment", "frame")
FRAME_ID = "frame_id"

Result = Mapping[str, Array]


class ColumnError(Error):
    """The choice of columns does not fit the model."""


def write_rows(file: IO[bytes], route: str, segment: int, results: Iterable[Result], columns: Columns) -> int:
    """Returns the number of rows. Only one row group is in memory at a time."""
    writer, count = None, 0
    try:
        for group in row_groups(results, columns):
            table = as_table(route, segment, count, group)
            writer = writer or parquet.ParquetWriter(file, table.schema, compression="zstd", use_dictionary=["route"])
            writer.write_table(table)
            count += len(group)
    finally:
        if writer:
            writer.close()
    return count


def row_groups(results: Iterable[Result], columns: Columns) -> Iterator[list[Result]]:
    keys: list[str] = []
    group: list[Result] = []
    size = 0
    for result in results:
        keys = keys or chosen_keys(result, columns)
        group.append({key: result[key] for key in keys if key in result})
        size += sum(ARRAY_OVERHEAD_BYTES + array.nbytes for array in group[-1].values())
        if size >= ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def chosen_keys(result: Result, columns: Columns) -> list[str]:
    keys = [key for key in result if key != FRAME_ID]
    for pattern in columns.wanted + columns.unwanted:
        if not any(matches(key, pattern) for key in (*PLACE, FRAME_ID, *keys)):
            raise ColumnError(f"no column matches '{pattern}'; this model has {', '.join(keys)}")
    return [FRAME_ID, *filter(columns.keeps, keys)]


def as_table(route: str, segment: int, first_frame: int, rows: list[Result]) -> pyarrow.Table:
    """Every file has `frame_id`, null where there is none, because readers take the columns from the first file."""
    table = {
        "route": pyarrow.array([route] * len(rows), pyarrow.string()),
        "segment": np.full(len(rows), segment, np.int64),
        "frame": np.arange(first_frame, first_frame + len(rows), dtype=np.int64),
        FRAME_ID: pyarrow.array([row[FRAME_ID].item() if FRAME_ID in row else None for row in rows], pyarrow.int64()),
    }
    for key in rows[0]:
        if key != FRAME_ID:
            name = key
            while name in table or (name != key and name in rows[0]):  # a model may call a head "frame"
                name += "_"
            table[name] = as_column(np.concatenate([row[key] for row in rows]))
    return pyarrow.table(table)


def as_column(values: Array) -> pyarrow.Array:
    """A list for each axis after the first."""
    column = pyarrow.array(values.reshape(-1))
    for axis in range(values.ndim - 1, 0, -1):
        if size := values.shape[axis]:
            column = pyarrow.FixedSizeListArray.from_arrays(column, size)
        else:  # Parquet cannot read back a list whose fixed size is 0
            column = pyarrow.ListArray.from_arrays(np.zeros(np.prod(values.shape[:axis]) + 1, np.int32), column)
    return column
