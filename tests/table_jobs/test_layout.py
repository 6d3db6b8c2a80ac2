"""Where a table's header and data are. In these grids, a slash ends a line."""

import csv
import io
import json

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.styles import PatternFill

from grokdesk.config import manifest_model
from grokdesk.db.database import decode, encode
from grokdesk.errors import TableError
from grokdesk.features.table_jobs.formats import Area, Table
from grokdesk.features.table_jobs.plan import Plan, make_plan
from grokdesk.features.table_jobs.spec import OPERATOR, Column, Spec
from tests.samples import saved

DATA = "Acme,Oslo,10/Bolt,Rome,25/Cox,Bern,40"
WORDS = "Acme,Oslo/Bolt,Rome/Cox,Bern"


@pytest.fixture(params=["csv", "xlsx"])
def grid(request, tmp_path):
    def grid(text, **area):
        path = tmp_path / f"a.{request.param}"
        book = openpyxl.Workbook()
        for line in text.split("/"):
            book.active.append([cell or None for cell in line.split(",")])
        path.write_bytes(
            saved(book) if request.param == "xlsx" else text.replace("/", "\n").encode()
        )
        return Table(path, area=Area(**area))

    return grid


def firms(table):
    return [next(iter(row.values())) for row in table.rows()]


@pytest.mark.parametrize(
    ("text", "header"),
    [
        (f"Firma,Sitz,/,Ort,Leute/{DATA}", "Firma|Sitz Ort|Sitz Leute"),
        (f"Firma,Ort,Gewicht/,,kg/{DATA}", "Firma|Ort|Gewicht kg"),
        (f"Firma,Ort,Preis/,,$/{DATA}/```", "Firma|Ort|Preis $"),
        (f"Export,by Ana,draft//Firma,Ort,Preis/,,EUR/{DATA}", "Firma|Ort|Preis EUR"),
        (f"Who,Details,/Firma,Ort,Leute/{DATA}", "Firma|Ort|Leute"),
        (f"Who,Facts,Facts/Firma,Ort,Leute/{DATA}", "Firma|Ort|Leute"),
        ("Firm,Sales,/,2023,2024/Acme,1,2/Bolt,3,4/Cox,5,7", "Firm|Sales 2023|Sales 2024"),
        (
            "Firm,A,,B,/,Q1,Q2,Q1,Q2/Acme,1,2,3,4/Bolt,1,2,3,4/Cox,1,2,3,4",
            "Firm|A Q1|A Q2|B Q1|B Q2",
        ),
        (f"Export,by Ana,draft//Firma,Ort,Leute/{DATA}", "Firma|Ort|Leute"),
        (
            f"Report/Made:,Ana,2026-01-02/Note: rough,see,below/Firma,Ort,Leute/{DATA}",
            "Firma|Ort|Leute",
        ),
        (f"Prepared by,Ana/Status,Draft/Company,City/{WORDS}", "Company|City"),
        ("Firms to check/Name/Acme/Bolt/Cox", "Name"),
        (f"Firma,Ort/{WORDS}", "Firma|Ort"),
        (f"name,city//{WORDS}", "name|city"),
        ("name,size/Acme,about 50/Bolt,2/Cox,3", "name|size"),
        ("Firma,Leute/Acme,unknown/Bolt,2/Cox,3", "Firma|Leute"),
        ("Firma,2023,2024/Acme,1,2/Bolt,3,4/Cox,5,7", "Firma|2023|2024"),
        (f"Firma,Ort,Leute/{DATA}/Total,,75", "Firma|Ort|Leute"),
        (f"Firma,Ort,Leute/{DATA}//,,75", "Firma|Ort|Leute"),
        (f"Firma,Ort,Leute/{DATA}/Grand total,3,74/Average,,25//Source: us", "Firma|Ort|Leute"),
        ("a,b/Acme,10/Bolt,25/East total,35/Cox,40/West total,40/Total,75", "a|b"),
    ],
)
def test_the_header_and_the_data_are_found(grid, text, header):
    table = grid(text)
    assert ("|".join(table.header), firms(table)) == (header, ["Acme", "Bolt", "Cox"])
    assert table.count == 3


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        (f"Export,Ana//Firma,Ort/{WORDS}", r"could be \w+ 1 \(Export \| Ana\) or \w+ 3"),
        (f"Export,by Ana,draft/Firma,Ort,Leute/{DATA}", r"could be \w+ 1 .* or \w+ 2"),
        (f"Exported from CRM,Ana/Firma,Ort/{WORDS}", "may be a note"),
        (f"Wer,Wer/Firma,Ort/{WORDS}", "may be header too"),
        (f"Note: rough,Ana/Firma,Ort/{WORDS}", "may be a note"),
        (DATA, "looks like data"),
        (f"a,b,c/{DATA}/Total,Paris,9", r"5 \(Total \| Paris \| 9\) may be a total.*--last-row"),
        (f"a,b,c/{DATA}/All firms,all,75", "may be a total"),
        (f"name,city/{WORDS}/Total,3 firms", "may be a total"),
    ],
)
def test_a_doubt_is_named(grid, text, doubt):
    with pytest.raises(TableError, match=doubt):
        grid(text)


def test_names_of_columns_can_be_data(grid):
    table = grid("field,value/name,Acme/city,Oslo/phone,123/size,5")
    assert firms(table) == ["name", "city", "phone", "size"]


def test_a_company_called_total_is_data(grid):
    table = grid(f"a,b,c/Total,Paris,9/{DATA}/Total Wine,Reno,7")
    assert firms(table) == ["Total", "Acme", "Bolt", "Cox", "Total Wine"]
    assert grid(f"a,b,c/{DATA}/Total,Paris,75", last_row=5).count == 4


def test_named_rows_settle_it_and_the_results_land_beside_them(grid, tmp_path):
    table = grid(f"x,y/Wer,Wo/Firma,Ort/{WORDS}/Total,3", header_row=2, header_rows=2, last_row=6)
    assert table.header == ["Wer Firma", "Wo Ort"]
    table.write(out := tmp_path / "out", ["new"], [["a"], ["b"], ["c"]])
    back = Table(out, area=Area(header_row=3, last_row=7))
    assert [row["new"] for row in back.rows()] == ["a", "b", "c", ""]
    for area, fault in [
        ({"header_row": 2}, "is empty"),
        ({"header_row": 3, "last_row": 3}, "below"),
    ]:
        with pytest.raises(TableError, match=fault):
            grid("a//b/c", **area)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(["Oslo", "", "n/a"]), st.integers(0, 30)), min_size=1))
def test_a_plain_table_never_loses_a_row_in_silence(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "plain.csv"
    path.write_text(
        "name,city,size\n" + "".join(f"F{n},{c},{s}\n" for n, (c, s) in enumerate(rows))
    )
    table = Table(path, guess=True)
    assert (table.header, table.count) == (["name", "city", "size"], len(rows))


def test_a_sheet_can_be_named_and_the_others_are_listed(tmp_path):
    book = openpyxl.Workbook()
    for row in ["name"], ["Acme"], ["Bolt"]:
        book.active.append(row)
    book.active.row_dimensions[3].hidden = True
    other = book.create_sheet("Old")
    other.sheet_state, other["A1"], other["A2"] = "hidden", "name", "Cox"
    (path := tmp_path / "mislabelled.csv").write_bytes(saved(book))
    assert Table(path).notes == [
        'Sheet "Sheet" is used, as the largest. Not part of the job: "Old" (hidden).',
        "Hidden or filtered rows are included: 1.",
    ]
    assert firms(Table(path, area=Area(sheet="old"))) == ["Cox"]
    with pytest.raises(TableError, match='no sheet "New", only "Sheet", "Old"'):
        Table(path, area=Area(sheet="New"))


def test_painted_cells_are_not_columns_and_keep_their_paint(tmp_path):
    book = openpyxl.Workbook()
    for row in ["name", "city"], ["Acme", "Oslo"]:
        book.active.append(row)
    for column in range(1, 1025):
        book.active.cell(1, column).fill = PatternFill("solid", "FFFF00")
    (path := tmp_path / "a.xlsx").write_bytes(saved(book))
    Table(path).write(out := tmp_path / "out.xlsx", ["x", "y"], [[None, 2]])
    sheet = openpyxl.load_workbook(out).active
    assert [row[:5] for row in sheet.values] == [
        ("name", "city", "x", "y", None),
        ("Acme", "Oslo", None, 2, None),
    ]
    assert [sheet.cell(1, column).fill.fill_type for column in (3, 5, 1024)] == ["solid"] * 3

    (path := tmp_path / "a.csv").write_text(f"name,city{',' * 1022}\nAcme,Oslo{',' * 1022}\n")
    Table(path).write(out := tmp_path / "out.csv", ["x"], [[1]])
    assert list(csv.reader(io.StringIO(out.read_text()))) == [
        ["name", "city", "x"],
        ["Acme", "Oslo", "1"],
    ]


def test_a_job_stored_with_no_area_is_read_as_it_was_drafted(tmp_path):
    (path := tmp_path / "a.csv").write_text(f"a,b,c/{DATA}/Total,,75".replace("/", "\n"))
    spec = Spec("Find it.", (Column("new"),))
    stored = json.loads(
        encode(make_plan(manifest_model()(), OPERATOR, spec, (), Table(path), None))
    )
    del stored["area"]
    assert Table(path, area=decode(Plan, json.dumps(stored)).area).count == 4
