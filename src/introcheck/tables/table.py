"""A user's table, by role. Every cell is text until a role asks for more, so `NA` can be a name."""

import ast
import json
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from introcheck.core.errors import InputError, shorten
from introcheck.core.text import without_half_escapes, without_halves
from .formats import read_file
from .raw import BARE, from_frame

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "<na>", "null", "missing"})  # except as names
NO_NUMBER = MISSING | {"none", "-"}  # as answers, these two could mean no
YES, NO = ("yes", "y", "true", "t"), ("no", "n", "false", "f")
INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b"))
UNSEEN = re.compile(r"\x1b\[[\d;]*m|\x00")  # a terminal's colours, and padding
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
COLUMNS_SHOWN = 30


def fold(text: object) -> str:
    """The form in which two spellings of one name are equal."""
    plain = UNSEEN.sub("", _tidy(text)).strip()
    return unicodedata.normalize("NFKC", plain).casefold().replace("\N{MINUS SIGN}", "-")


def as_name(text: object) -> str:
    """Folded, without a closing full stop, and with one spelling of a whole number: `1` for `1.0` or `1e+00`."""
    name = fold(text)
    if re.fullmatch(r"-?\d+[.,]0+|-?\d(\.\d+)?e[+-]\d\d", name):
        return _tidy(float(name.replace(",", ".")))
    return name.removesuffix(".") or name


def _tidy(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value)) if value.is_integer() else str(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, list | tuple | dict | np.ndarray):
        written = json.dumps(value, ensure_ascii=False, default=lambda part: getattr(part, "tolist", part.__str__)())
        return without_halves(written)
    return " ".join(unicodedata.normalize("NFC", without_halves(str(value))).translate(INVISIBLE).split())


def _several(cell: str) -> Any:
    if cell[:1] + cell[-1:] not in ("[]", "{}"):
        return [part.strip() for part in cell.split("|")] if cell else []
    cell = without_half_escapes(cell)
    with suppress(ValueError):
        return json.loads(cell)
    # NumPy prints no commas, and Python would join the neighbouring strings into one.
    if re.search(r"\0\s*\0", re.sub(r"'(\\.|[^'\\])*'|\"(\\.|[^\"\\])*\"", "\0", cell)):
        raise ValueError(cell)
    return ast.literal_eval(cell)


def _column_name(name: object) -> str:
    return re.sub(r"[ _-]+", "_", fold(name))


def _each(column: pd.Series, change: Callable[[Any], Any]) -> pd.Series:
    """A categorical column of the changed values. Each distinct value is changed once."""
    if column.dtype == object:  # may mix True with 1, and hold lists
        column = column.map(_tidy)
    codes, values = pd.factorize(column, use_na_sentinel=False)
    recoded, changed = pd.factorize(pd.Series([change(value) for value in np.asarray(values)], dtype=str), sort=True)
    return pd.Series(pd.Categorical.from_codes(recoded[codes], changed), column.index)


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    columns: Mapping[str, str]  # by role
    cells: pd.DataFrame  # by role; its index is the row number that the user sees
    decimal: str

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    @property
    def found(self) -> str:
        names = [shorten(_tidy(name), 40) for name in self.header if name.strip()]
        more = ", ..." if len(names) > COLUMNS_SHOWN else ""
        return f"Its columns are: {', '.join(names[:COLUMNS_SHOWN])}{more}."

    def where(self, keep: pd.Series) -> "Table":
        return replace(self, cells=self.cells[keep])

    def text(self, role: str, required: bool = False) -> pd.Series:
        """Tidied of stray spaces. A blank is an empty string, or with `required` an error."""
        column = self.cells[role]
        if required and (column == "").any():
            raise self.fault(role, (column == "").idxmax(), "Fill it in, or delete the row.")
        return column

    def names(self, role: str, aliases: Mapping[str, str] | None = None, required: bool = False) -> pd.Series:
        """As `as_name` gives them, and then through the aliases."""
        meanings = {as_name(value): as_name(meaning) for value, meaning in (aliases or {}).items()}
        return _each(self.text(role, required), lambda text: meanings.get(as_name(text), as_name(text)))

    def numbers(self, role: str, percent: bool = False) -> pd.Series:
        """With a decimal point or a decimal comma. A blank is NaN. With `percent`, 80% is 0.8."""
        column = _each(self.cells[role], fold)
        written = pd.Series(column.cat.categories, dtype=str)
        values = written.str.replace(r"(?<=\d) ?%$", "", regex=True) if percent else written

        def first(chosen: pd.Series) -> int:
            return int(column.isin(written[chosen]).idxmax())

        blank = values.isin(NO_NUMBER)
        if (unreadable := ~blank & ~values.str.fullmatch(NUMBER.pattern)).any():
            raise self.fault(role, first(unreadable), "Write a plain number, with no unit or thousands mark.")
        marked = {mark: values.str.contains(mark, regex=False) for mark in ".,"}
        foreign = "," if self.decimal == "." else "."
        if marked[foreign].any() and marked[self.decimal].any():
            raise self.fault(role, first(marked[foreign]), "The column mixes decimal points and commas. Use one.")
        if marked[foreign].any() and values[marked[foreign]].str.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}").all():
            problem = f"That could be a decimal or thousands. Write decimals with {self.decimal!r}, and no other mark."
            raise self.fault(role, first(marked[foreign]), problem)
        numbers = values.mask(blank, "nan").str.replace(",", ".").to_numpy(dtype=object).astype(float)
        if np.isinf(numbers).any():
            raise self.fault(role, first(np.isinf(numbers)), "That number is too large. Rescale the column.")
        hundredths = values != written
        if hundredths.any() and (bare := ~hundredths & (np.abs(numbers) > 0)).any():
            raise self.fault(role, first(bare), "Other rows have a per cent sign. Give it to all or to none.")
        return pd.Series(numbers[column.cat.codes] / (100 if hundredths.any() else 1), column.index)

    def lists(self, role: str) -> pd.Series:
        """Cells that hold several values: as JSON, as Python prints a list, or with | between them."""
        parsed = {}
        for row, cell in self.text(role).items():
            try:
                parsed[row] = _several(cell)
            except (ValueError, SyntaxError, RecursionError):
                raise self.fault(role, row, 'Write the list as JSON, as in ["a", "b"], or as a | b.') from None
        return pd.Series(parsed, dtype=object)

    def grouping(self, role: str, aliases: Mapping[str, str] | None = None) -> pd.Series:
        """The `names` of a column that sorts rows into sets, where a blank must not stand for "as above"."""
        names = self.names(role, aliases)
        named = np.flatnonzero(names != "")
        if 0 < len(named) < len(names) and named[0] == 0:
            steps = np.diff([*named, len(names)])
            if names.iloc[named].is_unique or (steps > 1).all():
                remedy = f"If it belongs with the row above, repeat that {role} on every row. If not, give it its own."
                raise self.fault(role, (names == "").idxmax(), remedy)
        return names

    def groups(self) -> pd.Series | None:
        """A number for each row's `group`. A row with none is a group of its own."""
        if "group" not in self:
            return None
        names = self.grouping("group")
        alone = len(names.cat.categories) + np.arange(len(names))
        return names.cat.codes.astype(int).where(names != "", alone)

    def place(self, role: str, row: int) -> str:
        value = self.cells[role][row]
        content = f"holds {shorten(value, 40)!r}" if value else "is empty"
        return f"Column {self.columns[role]!r}, row {row} of {self.name} {content}."

    def fault(self, role: str, row: int, remedy: str) -> InputError:
        return InputError(f"{self.place(role, row)} {remedy}")


def read_table(source: Source, roles: Mapping[str, Sequence[str]], plain_list: str | None = None) -> Table:
    """`roles` gives each role the names that its column may have, best first. Absent roles are left out.

    A file that is only a list, such as lines of text, fills the role `plain_list`.
    """
    roles = {role: [*names, BARE] if role == plain_list else names for role, names in roles.items()}
    known = {_column_name(name) for names in roles.values() for name in names}

    @cache
    def is_known(name: str) -> bool:
        return _column_name(name) in known

    def wanted(name: object) -> bool:
        return is_known(str(name))

    if isinstance(source, pd.DataFrame):
        name, raw = "the table", from_frame(source, wanted)
    elif isinstance(source, str | os.PathLike):
        name, raw = os.fspath(source), read_file(Path(source).expanduser(), wanted)
    else:
        raise InputError(f"A table is a file's path or a pandas DataFrame, not a {type(source).__name__}.")
    if not "".join(raw.header).strip():
        raise InputError(f"There is nothing in {name}. Give a table with a header and rows.")
    positions = {role: at for role, names in roles.items() if (at := _position(raw.header, names, name)) is not None}
    cells = pd.DataFrame({role: _each(raw.cells[at], _tidy) for role, at in positions.items()})
    columns = {role: _tidy(raw.header[at]) for role, at in positions.items()}
    # Empty rows, and the header again where files were joined.
    dropped = (cells == "").all(axis=1)
    if len(columns) > 1:
        dropped |= pd.concat([cells[role] == column for role, column in columns.items()], axis=1).all(axis=1)
    if columns and dropped.all():
        raise InputError(f"There are no rows under the header of {name}. Give a table with data.")
    return Table(name, raw.header, columns, cells[~dropped], raw.decimal)


def _position(header: list[str], names: Iterable[str], table: str) -> int | None:
    for name in names:
        matches = [at for at, column in enumerate(header) if _column_name(column) == _column_name(name)]
        if len(matches) > 1:
            first, second = (at + 1 for at in matches[:2])
            raise InputError(f"Columns {first} and {second} of {table} are both named {name!r}. Rename one.")
        if matches:
            return matches[0]
    return None
