"""The one reader of users' tables: CSV, TSV, JSON, JSON Lines, Parquet, xlsx, or a DataFrame."""

from .table import MISSING, Source, Table, fold, read_table

__all__ = ["MISSING", "Source", "Table", "fold", "read_table"]
