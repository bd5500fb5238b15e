"""A file as people save it gives the clean file's findings, or a message that names the cause."""

import gzip
import json
import unicodedata

import pandas as pd
import pytest
from hypothesis import assume, given, strategies as st

import introcheck as ic
from introcheck.tables import raw, read_table
from .. import made_tables as made

NAMES = {"c0": "NA", "c1": "null", "c2": "café", "c3": "None", "c4": "salt, pepper; oil", "c5": "007"}
TABLES = {
    "detection": made.detection(0.6, concepts=9, repeats=2, cells=[(3, 0.5), (3, 1.25)]).replace({"concept": NAMES}),
    "values": made.values(1.0, 2.0, groups=12),
}


def lines(change):
    return lambda table: "\n".join(change(table.to_csv(index=False).splitlines())) + "\n"


def respelt(change):
    """Every other row is spelt another way."""

    def write(table):
        odd = table.astype(object).map(lambda cell: change(cell) if isinstance(cell, str) else cell)
        return pd.concat([table[::2], odd[1::2]]).sort_index().rename(columns=change).to_csv(index=False)

    return write


TEXTS = {
    "semicolons.csv": lambda table: table.to_csv(index=False, sep=";", decimal=","),
    "quoted-commas.csv": lambda table: table.to_csv(index=False, decimal=","),
    "tabs.tsv": lambda table: table.to_csv(index=False, sep="\t"),
    "tabs.CSV": lambda table: table.to_csv(index=False, sep="\t"),
    "windows.csv": lambda table: "\ufeff" + table.to_csv(index=False, lineterminator="\r\n"),
    "index.csv": lambda table: table.to_csv(),
    "title.csv": lines(lambda rows: ['"Run 3, the good one', 'of May"', "", "Group,A", *rows]),
    "hint.csv": lambda table: "sep=;\n" + table.to_csv(index=False, sep=";"),
    "gaps.csv": lines(lambda rows: ["", rows[0], "", *rows[1:5], ",,,", "  ", *rows[5:], ",,", ""]),
    "joined.csv": lines(lambda rows: [*rows[:7], rows[0], *rows[7:]]),
    "trailing.csv": lines(lambda rows: [rows[0], *(row + "," for row in rows[1:])]),
    "upper.csv": respelt(str.upper),
    "spaces.csv": respelt(lambda text: f" {text}\N{NO-BREAK SPACE}"),
    "stops.csv": lambda table: table.to_csv(index=False).replace("control", "Control.", 3),
    "wide-letters.csv": lambda table: table.to_csv(index=False).replace("1", "\N{FULLWIDTH DIGIT ONE}"),
    "accents.csv": respelt(lambda text: unicodedata.normalize("NFD", text)),
    "records.json": lambda table: table.to_json(orient="records"),
    "columns.json": lambda table: table.to_json(),
    "split.json": lambda table: table.to_json(orient="split"),
    "wrapped.json": lambda table: json.dumps({"model": "m", "rows": json.loads(table.to_json(orient="records"))}),
    "lines.jsonl": lambda table: "\ufeff" + table.to_json(orient="records", lines=True) + "\n\n",
    "lines.json": lambda table: table.to_json(orient="records", lines=True),
}
BINARY = {
    "windows-1252.csv": lambda table, path: table.to_csv(path, index=False, encoding="cp1252"),
    "unicode-text.txt": lambda table, path: table.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "t.csv.gz": lambda table, path: table.to_csv(path, index=False),
    "T.JSONL.GZ": lambda table, path: table.to_json(path, orient="records", lines=True),
    "t.parquet": lambda table, path: table.to_parquet(path),
    "indexed.parquet": lambda table, path: table.set_index(table.columns[0]).to_parquet(path),
    "t.xlsx": lambda table, path: table.to_excel(path, index=False),
    "lowered.xlsx": lambda table, path: table.to_excel(path, startrow=3, startcol=1),
}


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("name", [*TEXTS, *BINARY])
def test_every_form_gives_the_same_findings(name, kind, tmp_path):
    table, path = TABLES[kind], tmp_path / name
    if name in TEXTS:
        path.write_bytes(TEXTS[name](table).encode())
    else:
        BINARY[name](table, path)
    assert ic.check(path).to_dict()["findings"] == ic.check(table).to_dict()["findings"]


def test_na_and_null_are_concepts():
    assert ic.check(TABLES["detection"].drop(columns="strength")).findings[0].tests[1].n == 9


@given(st.lists(st.text("ab ,;\t\"'\n=é#0", min_size=1).filter(str.split), min_size=1), st.sampled_from(",;\t"))
def test_any_text_comes_back_but_for_its_spacing(tmp_path_factory, texts, separator):
    path = tmp_path_factory.getbasetemp() / "texts.csv"
    pd.DataFrame({"text": texts, "label": 1}).to_csv(path, sep=separator, index=False)
    # With tabs, a cell that holds a tab for each line break cannot be told from rows with stray quotes.
    assume(separator != "\t" or not any("\n" in text and "\t" in text for text in texts))
    table = read_table(path, {"text": ["text"], "label": ["label"]})
    assert table.text("text").tolist() == [" ".join(text.split()) for text in texts]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "t.csv",
            'Title\n\ntruth,report\n1,2\n\n2,"1,234"',
            "Column 'report', row 6 of .* '1,234'. That could be a decimal or thousands",
        ),
        ("t.csv", "truth;report\n1;1.234", "Column 'report', row 2 .* decimal or thousands"),
        ("t.csv", "truth;report\n1;0,5\n2;1.5", "Column 'report', row 3 .* mixes decimal points and commas"),
        ("t.csv", "truth,report\n1,about 5", "Column 'report', row 2 .* plain number"),
        ("t.csv", "truth,report\n1,inf", "Column 'report', row 2"),
        ("t.csv", "truth,report\n1,1\n,2", "Column 'truth', row 3 .* is empty"),
        ("t.csv", "truth,report\n1,2\n1,5,2", "Row 3 .* more cells than the header"),
        ("t.csv", "truth,report\n1,2\n1,2,3,4,5,6", "Row 3 .* more cells than the header"),
        ("t.csv", "truth,report\n1,2,3,4,5,6\n2,2,3,4,5,6", "Row 2 .* more cells than the header"),
        ("t.csv", "truth,report,Report\n1,2,3", "Columns 2 and 3 .* both named 'report'"),
        ("t.csv", "condition,response\nactivation,yes\n,no", "Column 'condition', row 3 .* is empty"),
        ("t.csv", "condition,response,concept\nactivation,yes,a\nactivation,no,", "Column 'concept', row 3"),
        ("t.csv", 'truth,report\n1,"2', "line 2 .* quotation mark"),
        ("t.csv", "truth,report\n", "no rows"),
        ("t.csv", "", "There is nothing in"),
        ("t.csv", "condition,response,layer\nactivation,yes,3\nactivation,no,n/a", "Column 'layer', row 3"),
        ("t.csv", "text,label,report\na,0,0\nb,1,1\nTotal,27,", "Column 'label', row 4 .* a slip"),
        ("t.csv", bytes(range(256)), "not readable text"),
        ("t.csv.gz", "truth,report\n1,2", "Cannot read"),
        ("t.csv.gz", gzip.compress(b"truth,report\n1,2", mtime=0)[:-9], "Cannot read"),
        ("t.xlsx.gz", "", "Give a file that ends in"),
        ("t.jsonl", '{"truth": 1, "report": 2}\n{"truth": ', "Row 2 .* not JSON"),
        ("t.json", "[{", "Cannot read"),
        ("t.json", "3", "does not hold a table"),
        ("t.parquet", "truth,report", "Cannot read"),
        ("t.xlsx", "truth,report", "Cannot read"),
        ("t.pkl", "", "Give a file that ends in"),
    ],
)
def test_what_cannot_be_read_safely_gets_one_line(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(ic.InputError, match=message) as caught:
        ic.check(tmp_path / name)
    assert "\n" not in str(caught.value)


def test_two_sheets_that_fit_are_not_chosen_between(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for name in ("pilot", "main"):
            TABLES["values"].to_excel(book, sheet_name=name)
    with pytest.raises(ic.InputError, match="'pilot' and 'main'"):
        ic.check(tmp_path / "t.xlsx")


def test_a_file_past_the_limits_is_refused_unread(tmp_path, refused, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(raw.MOST_BYTES + 1)
    assert "limit of 2,048 MiB" in refused("check", tmp_path / "huge.csv")
    monkeypatch.setattr(raw, "MOST_ROWS", 10)
    for name, write in {"t.csv": TABLES["values"].to_csv, "t.parquet": TABLES["values"].to_parquet}.items():
        write(tmp_path / name)
        assert "limit of 10 rows" in refused("check", tmp_path / name)
