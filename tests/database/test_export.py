import csv
import io
import sqlite3
from contextlib import closing

import openpyxl
import pytest

from grokdesk.testing.xai import Call, Say
from grokdesk_actions._export import _number
from grokdesk_actions._xlsx import xlsx_writer

COUNT = "with recursive n(i) as (select 1 union all select i + 1 from n) select {} from n"
AWKWARD = """select '=1+1' as "=a", '#N/A', '007', 9007199254740993, 123456789012, -1.5, null,
    'a' || char(1) || 'é', '{}'"""


@pytest.fixture
def sales(office, analyst):
    with closing(sqlite3.connect(office.folder / "sales.db")) as db:
        db.executescript("create table t (id); create table pay (salary)")
    analyst.configure(tables=["t"])


def read_csv(file):
    return list(csv.reader(io.StringIO(file.content.decode("utf-8-sig"))))


@pytest.mark.slow
async def test_cells_stay_text_and_exact_and_the_model_sees_none(sales, analyst, model):
    query = AWKWARD.format(model.api_key)
    (result,) = await analyst.run(query, file="xlsx")
    assert (result.keys(), len(result["columns"])) == ({"note", "columns"}, 9)
    assert result["note"].startswith("1 row. They are in this thread as result.xlsx.")
    head, row = openpyxl.load_workbook(io.BytesIO(analyst.thread.files[0].content)).active
    expected = ["=1+1", "#N/A", "007", "9007199254740993", 123456789012, -1.5, None, "a_x0001_é"]
    assert [cell.value for cell in row[:-1]] == expected
    assert {cell.data_type for cell in (*head, *row)} == {"s", "n"}
    assert model.api_key not in head[-1].value + row[-1].value

    await analyst.run(query, file="csv")
    head, row = read_csv(analyst.thread.files[0])
    assert (head[0], row[:4]) == ("'=a", ["'=1+1", "#N/A", "007", "9007199254740993"])


@pytest.mark.slow
async def test_a_file_has_its_own_limits_and_the_same_rights(sales, analyst):
    analyst.configure(max_rows=10, max_file_rows=300)
    cut, empty, closed = await analyst.run(
        COUNT.format("i"), "select * from t", "select * from pay", file="csv"
    )
    files = {file.name: read_csv(file) for file in analyst.thread.files}
    assert (len(files["result-incomplete.csv"]), files["result.csv"]) == (301, [["id"]])
    assert "cut short at the limit of 300 rows" in cut["note"]
    assert empty["note"].startswith("0 rows.")
    assert "prohibited" in closed["error"]

    (long,) = await analyst.run("select hex(zeroblob(20000))", file="xlsx")
    assert "32,767 characters. Use csv." in long["error"]
    assert analyst.thread.files == []


@pytest.mark.slow
async def test_others_are_answered_meanwhile_and_a_guest_who_joins_gets_no_file(
    sales, office, analyst, model, lee
):
    await analyst.run("select 1")  # so that the schema is cached
    model.will(Call("query_internal_db", {"query": "select * from t", "file": "csv"}))
    model.responder = lambda _: [Say("Hello.")]
    with closing(sqlite3.connect(office.folder / "sales.db")) as db:
        db.execute("begin exclusive")  # the export waits for it
        thread = await analyst.person.says("@Grok export it", wait=False)
        await office.slack.until(lambda: thread.replies and thread.last.tasks)
        other = await lee.says("@Grok hi", wait=False)
        await office.slack.until(lambda: other.answers == ["Hello."])
        office.user("gus", guest=True)
    await office.settled()
    assert thread.files == []
    assert "Looking in the database: not allowed" in thread.last.text


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("19.90", 19.9),
        ("-7", -7),
        ("12345678901234.56", "12345678901234.56"),
        ("9007199254740993", "9007199254740993"),
        ("NaN", "NaN"),
    ],
)
def test_a_decimal_becomes_a_number_only_if_no_digit_is_lost(text, cell):
    assert _number(text, "exact") == cell


@pytest.mark.slow
async def test_an_export_ends_at_its_time_limit_and_leaves_no_file(
    sales, analyst, tmp_path, monkeypatch
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    analyst.configure(file_seconds=1)
    (result,) = await analyst.run(COUNT.format("count(*)"), file="xlsx")
    assert "not ready at the 1 s limit" in result["error"]
    assert (analyst.thread.files, list(tmp_path.glob("grokdesk-export-*"))) == ([], [])


def test_dates_are_dates_in_a_workbook_unless_it_cannot_hold_them(tmp_path):
    dates = {
        "2024-02-29": ("2024-02-29 00:00:00", "yyyy-mm-dd"),
        "2024-02-29 13:04:05.25": ("2024-02-29 13:04:05.250000", "yyyy-mm-dd hh:mm:ss"),
        "2024-03-01 00:30:00+02": ("2024-02-29 22:30:00", 'yyyy-mm-dd hh:mm:ss "UTC"'),
        "2024-03-01T08:00:00Z": ("2024-03-01 08:00:00", 'yyyy-mm-dd hh:mm:ss "UTC"'),
    }
    texts = ["2024-02-30", "1899-12-31", "0001-01-01 00:00+02", "01/02/2024", "20240229", "2024-02"]
    with xlsx_writer(path := tmp_path / "result.xlsx") as write:
        write([*dates, *texts])
    (row,) = openpyxl.load_workbook(path).active
    expected = [*dates.values(), *((text, "General") for text in texts)]
    assert [(str(cell.value), cell.number_format) for cell in row] == expected
    assert [cell.data_type for cell in row] == ["d"] * len(dates) + ["s"] * len(texts)


def test_a_workbook_keeps_markup_spaces_gaps_and_every_digit(tmp_path):
    rows = [("<b> & ]]>", " edge\n", None, 0.1 + 0.2), (None, 1e-9, -7, "😀")]
    with xlsx_writer(path := tmp_path / "result.xlsx") as write:
        for row in rows:
            write(row)
    sheet = openpyxl.load_workbook(path).active
    assert (list(sheet.values), sheet.freeze_panes) == (rows, "A2")
