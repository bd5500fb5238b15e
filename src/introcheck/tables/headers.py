"""Which of a file's first rows is its header, when titles may stand above it."""

from collections.abc import Sequence

from introcheck.core.errors import InputError
from .raw import Wanted

HEADER_WITHIN = 50  # rows
MOST_TITLES = 3  # above a plain list

Row = Sequence[object]


def filled(row: Row) -> list[str]:
    return [text for cell in row if (text := str(cell).strip())]


def likeness(row: Row, wanted: Wanted) -> tuple[int, int]:
    """A header names the most wanted columns, and then is filled furthest. Single letters may as well be answers."""
    names = {cell.casefold() for cell in filled(row) if wanted(cell) and len(cell) > 1}
    return len(names), max((at + 1 for at, cell in enumerate(row) if str(cell).strip()), default=0)


def header_at(rows: Sequence[Row], wanted: Wanted) -> int:
    return max(range(len(rows)), key=lambda index: likeness(rows[index], wanted), default=0)


def refuse_item_as_header(rows: Sequence[Row], at: int, name: object) -> None:
    """In a single column, a word such as `item` may be one of the list, and the rows above it would be lost."""
    if all(len(filled(row)) <= 1 for row in rows[at:]) and not all(map(_could_be_title, rows[:at])):
        word = filled(rows[at])[0]
        raise InputError(
            f"Row {at + 1} of {name} holds {word!r}, which could be the header or one of the list. "
            f"Put {word!r} in the first row, and delete any title."
        )


def heads_a_list(rows: Sequence[Row], at: int) -> bool:
    """Whether a row of a file that needs no header is one all the same."""
    above, below = ([row for row in part if filled(row)] for part in (rows[:at], rows[at + 1 :]))
    if len(rows[at]) > 1:
        is_a_sentence = "".join(filled(rows[at])).endswith((".", "!", "?"))
        return not is_a_sentence and (not above or (bool(below) and all(len(row) >= len(rows[at]) for row in below)))
    return not above or (len(above) <= MOST_TITLES and all(map(_could_be_title, above)) and not filled(rows[at - 1]))


def _could_be_title(row: Row) -> bool:
    text = " ".join(filled(row))
    return not text or " " in text or text.startswith(("#", "sep="))
