"""The one place that reads tables as people save them: CSV and its relatives, spreadsheets and Parquet.

Cells are text without surrounding spaces, and an empty cell is "". Column names are lower case, with
underscores between words. The header is the row that holds the required names, so a title may stand
above it. Blank rows are left out.
"""

from periopipe.tables.decimals import numbers
from periopipe.tables.header import column_name
from periopipe.tables.reading import (
    LINE,
    PARQUET_SUFFIXES,
    SPREADSHEET_SUFFIXES,
    TABLE_SUFFIXES,
    read_columns,
    read_table,
    stream_table,
)

__all__ = [
    "LINE",
    "PARQUET_SUFFIXES",
    "SPREADSHEET_SUFFIXES",
    "TABLE_SUFFIXES",
    "column_name",
    "numbers",
    "read_columns",
    "read_table",
    "stream_table",
]
