"""One table, saved in the ways that people and spreadsheets save it."""

import datetime
import gzip

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest

from emotrace.errors import InputError
from emotrace.io import bulk, tables
from emotrace.io.series import read_series
from emotrace.io.source import Source
from emotrace.io.tables import read_table

CLEAN = "time,loudness,pitch\n0,0.5,1210.5\n0.5,-0.125,198\n1,1.25,\n1.5,2,185.25\n"
VALUES = [[0.5, 1210.5], [-0.125, 198], [1.25, np.nan], [2, 185.25]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
ARFF = (
    "% a comment\n@RELATION x\n@attribute name string\n@ATTRIBUTE frameTime numeric\n"
    "@attribute 'loudness' real\n@attribute pitch numeric\n@attribute class numeric\n\n@DATA\n\n\n"
    "'a',0,0.5,1210.5,?\n% another\n'a',0.5,-0.125,198,?\n'a',1,1.25,?,?\n'a',1.5,2,185.25,?\n"
)


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",\n", ",NA\n").replace(",", "   "),
    "decimal commas": GERMAN,
    "quoted decimal commas": each_line(GERMAN, lambda line: '"' + line.replace(";", '","') + '"'),
    "thousands": CLEAN.replace("1210.5", '"1,210.5"'),
    "german thousands": GERMAN.replace("1210", "1.210"),
    "french thousands": GERMAN.replace("1210", "1\u202f210"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "exponents": CLEAN.replace("198", "1.98E+02"),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "latin title": ("Prüfung\n" + CLEAN).encode("cp1252"),
    "title": 'Session 3, take 2\n"unclosed\n\n' + CLEAN,
    "title that names a time": "Time,10:30\nLength,300\n" + CLEAN,
    "commas in titles": "One, two\nThree, four\n" + GERMAN,
    "excel's hint": "sep=;\n" + GERMAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "empty columns": each_line(CLEAN, lambda line: f",{line},,"),
    "spaces": CLEAN.replace(",", " , "),
    "short row": CLEAN.replace("1.25,", "1.25"),
    "no last newline": CLEAN.strip(),
    "upper case": CLEAN.replace("time", "Time (s)"),
    "row of units": CLEAN.replace("pitch\n", "pitch\ns,dB,Hz\n"),
    "row numbers": "," + CLEAN.strip().replace("\n", "\n7,"),
    "sorted by a value": "time,loudness,pitch\n0.5,-0.125,198\n0,0.5,1210.5\n1,1.25,\n1.5,2,185.25",
    "repeated row": CLEAN + "1.5,2,185.25\n",
    "notes": each_line(CLEAN, lambda line: line + ",note"),
    **{word: CLEAN.replace("1.25,", f"1.25,{word}") for word in ("NA", "#N/A", "?", "-inf")},
}

REFUSED = {
    "time,a\n0,0,5\n1,0,6\n": "line 2: cell 3 has no name",
    "time,a\n" + "".join(f"{n},1\n" for n in range(50)) + "50,0,5\n": "line 52: cell 3 has no name",
    "time,a\n0,1\n1,#DIV/0!\n": "line 3: '#DIV/0!' in the column 'a' is not a number",
    "time,a\n0,1\n1,2\nTotal,3\n": "line 4: the row 'Total' is a summary",
    "name,time,a\nx,1,1\nx,2,2\nSum,3,3\n": "line 4: the row 'Sum' is a summary",
    "time_ms;a\n0;1\n1.000;2\n2.000;3\n": "'2.000' could have a thousands separator",
    "time,face_id,a\n0,,1\n": "holds 0 faces",
    "time,a\n0,1\n,2\n": "line 3: there is no time",
    "time;a\n0;1,250\n1;2,500\n": "decimal comma or a thousands separator",
    'time,a\n0,"1\n1,2\n': "quotation mark",
    "time,a,a\n0,1,2\n": "two columns are called 'a'",
    "time,a\n": "no rows",
    " \n\n": "no rows",
    "": "empty",
    "frame,a\n0,1\n1,2\n": "no time column",
    "0,1\n1,2\n": "it has no header",
    "time,name\n0,x\n": "no column beside the time holds numbers",
    "RIFF\0\0\0\1WAVE\0": "cannot be read as a table",
}


def saved(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def assert_clean(path):
    signal = read_series(Source(path))
    assert (signal.rate, signal.columns, signal.start) == (2, ("loudness", "pitch"), 0)
    np.testing.assert_array_equal(signal.values, np.float32(VALUES), strict=True)


@pytest.fixture(params=["short", "long"])
def either_parser(request, monkeypatch):
    if request.param == "long":
        monkeypatch.setattr(tables, "_BULK_BYTES", 0)
        monkeypatch.setattr(bulk, "_PIECE", 12)


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize("kind", SAME)
def test_every_way_of_saving_gives_the_same_signal(tmp_path, kind):
    assert_clean(saved(tmp_path, SAME[kind]))


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize(("text", "cause"), REFUSED.items(), ids=REFUSED.values())
def test_what_is_unclear_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"table.csv.*{cause}"):
        read_series(Source(saved(tmp_path, text)))


@pytest.mark.usefixtures("either_parser")
def test_arff_and_gzip(tmp_path):
    assert_clean(saved(tmp_path, ARFF, "table.ARFF"))
    assert_clean(saved(tmp_path, gzip.compress(GERMAN.encode()), "table.csv.gz"))


def test_a_workbook_with_a_title_a_sheet_of_notes_and_time_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in [["Session 3"], [], [None, "time", "loudness", "pitch"]]:
        sheet.append(row)
    for step, row in enumerate(VALUES):
        time = datetime.time(0, 0, step // 2, step % 2 * 500_000)
        sheet.append([None, time, *(None if np.isnan(value) else value for value in row)])
    book.save(tmp_path / "table.xlsx")
    assert_clean(tmp_path / "table.xlsx")
    book.copy_worksheet(sheet)
    book.save(tmp_path / "table.xlsx")
    with pytest.raises(InputError, match="each hold a table"):
        read_table(tmp_path / "table.xlsx")


def test_a_parquet_path_is_not_a_pattern_or_a_column(tmp_path):
    folder = tmp_path / "take=1"
    folder.mkdir()
    duckdb.read_csv(str(saved(tmp_path, CLEAN))).write_parquet(str(tmp_path / "plain.parquet"))
    duckdb.sql("select 1 as other").write_parquet(str(folder / "a1.parquet"))
    assert_clean((tmp_path / "plain.parquet").rename(folder / "a[1].parquet"))


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.arff", "a.csv.gz"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, name):
    with pytest.raises(InputError, match="cannot be read as a table"):
        read_table(saved(tmp_path, CLEAN, name))


def test_a_table_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "LARGEST_BYTES", 1000)
    with pytest.raises(InputError, match="at most"):
        read_table(saved(tmp_path, gzip.compress(CLEAN.encode() * 100), "a.csv.gz"))


def test_a_long_table_matches_pandas_and_a_late_fault_has_its_line(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 4)), columns=list("abcd"))
    frame.insert(0, "time", np.arange(3000) / 25)
    text = frame.to_csv(sep=";", decimal=",", index=False)
    signal = read_series(Source(saved(tmp_path, text)))
    np.testing.assert_allclose(signal.values, frame[list("abcd")], rtol=1e-6)
    with pytest.raises(InputError, match="line 3002: 'x'"):
        read_series(Source(saved(tmp_path, text + "120;1;2;x;4\n")))


def test_damaged_text_never_crashes(tmp_path):
    random = np.random.default_rng(1)
    pieces = [*'",;\t\n :.-e%0159x', "time", "1e30", "\x00", "\u00a0"]
    outcomes = set()
    for attempt in range(600):
        text = list((CLEAN, GERMAN, ARFF)[attempt % 3])
        for place in random.integers(len(text), size=random.integers(1, 5)):
            text[place] = pieces[random.integers(len(pieces))]
        try:
            read_series(
                Source(saved(tmp_path, "".join(text), ("a.csv", "a.txt", "a.arff")[attempt % 3]))
            )
            outcomes.add("read")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
