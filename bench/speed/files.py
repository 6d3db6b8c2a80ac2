"""Charts, pictures, voice and files, from the mention until the answer has ended."""

import csv
import io
import random
import sqlite3
from contextlib import closing
from copy import deepcopy
from functools import partial
from zipfile import ZipFile

import docx
import pptx
from PIL import Image
from pypdf import PdfReader

from bench.faults.manifest import ON, configure
from bench.speed.rig import Rig
from bench.speed.stopwatch import DONE, Feature, Stopwatch, require
from grokdesk.testing.slack.files import Canvas
from grokdesk.testing.xai import Call, Say, Search

SENTENCE = "Sales in the north grew by a tenth, and costs stayed as they were. "
M4A = b"\0\0\0\x1cftypM4A \0\0\0\0M4A isommp42"
M4A_BYTES_A_MINUTE = 800_000


async def switch_on(rig: Rig) -> None:
    with closing(sqlite3.connect(rig.office.folder / "sales.db")) as db:
        db.executescript("""create table orders as with recursive n (id) as
            (select 1 union all select id + 1 from n where id < 250000)
            select id, 'Firm ' || (id % 9973) as firm, date('2020-01-01', (id % 2000) || ' days')
                as day, id % 500 as units, (id % 9999) / 100.0 as price, 'paid' as state from n""")
    actions = {
        "show_chart": ON,
        "draw_picture": ON | {"approval": "none"},
        "query_internal_db": ON | {"options": {"database": "sales.db"}},
    }
    configure(rig.office, actions=actions, tools={"code_execution": ON})


async def chart(watch: Stopwatch, points: int) -> None:
    """A few points make Slack's block, and many make a picture."""
    first, *more = _series(points)
    arguments = {"title": "Sales", "kind": "line", "labels": _labels(points), "more": more}
    async with watch.timing():
        thread = await watch.ask(Call("show_chart", arguments | first))
    kinds = [block["type"] for reply in thread.replies for block in reply.blocks]
    kinds += [Image.open(io.BytesIO(file.content)).format for file in thread.files]
    require(("PNG" if points > 20 else "data_visualization") in kinds, "no chart")


async def code_files(watch: Stopwatch, megabytes: int) -> None:
    """In files of up to 20 MB."""
    content = b"1234,Firm 56,78.9,x\n" * 50_000 * min(megabytes, 20)
    files = [(f"part{n}.csv", content) for n in range(max(1, megabytes // 20))]
    async with watch.timing():
        thread = await watch.ask(Search("split()", tool="code_execution", files=files), Say(DONE))
        await watch.until(lambda: len(thread.files) == len(files))
    require([(each.name, each.content) for each in thread.files] == files, "the files differ")


async def picture(watch: Stopwatch, pixels: int) -> None:
    """Noise does not compress, so the PNG has three bytes a pixel."""
    noise = Image.frombytes("RGB", (pixels, pixels), random.Random(0).randbytes(3 * pixels**2))
    noise.save(png := io.BytesIO(), "PNG", compress_level=0)
    attached = [watch.slack.add_file("mine.png", png.getvalue()).to_json()]
    async with watch.timing("draw"):
        drawn = await watch.ask(Call("draw_picture", {"prompt": "A fox"}))
    async with watch.timing("change"):
        call = Call("draw_picture", {"prompt": "Add a hat", "change": "last"})
        changed = await watch.ask(call, files=attached)
    sent = watch.office.model.media.image_requests[-1].image.image_url
    require(drawn.files and changed.files and len(sent) > 4 * pixels**2, "no picture")


async def voice(watch: Stopwatch, minutes: int) -> None:
    words, seconds = SENTENCE * 12 * minutes + "Goodbye.", minutes * 60
    sound = M4A + random.Random(0).randbytes(minutes * M4A_BYTES_A_MINUTE)
    watch.office.model.media.will_hear(words, seconds)
    for step, transcript in ("Slack's", words), ("xAI's", None):
        clip = watch.slack.add_clip(sound, seconds, transcript)
        async with watch.timing(step):
            await watch.ask(files=[clip.to_json()])
        require(words in " ".join(watch.seen.text.split()), "the clip was not heard whole")


async def attachments(watch: Stopwatch, pages: int) -> None:
    """A page has a paragraph and a table. The last of 400 is still within a question's room."""
    for kind, content in ("docx", _word(pages)), ("pptx", _deck(pages)), ("html", _page(pages)):
        file = watch.slack.add_file(f"plan.{kind}", content)
        async with watch.timing(kind):
            await watch.ask(files=[file.to_json()])
        require(watch.seen.text.count(SENTENCE.strip()) == pages, f"the {kind} was not read whole")


async def reports(watch: Stopwatch, sections: int) -> None:
    """A section is about 1,000 characters, and every tenth has a chart."""
    table = "|Firm|Units|Price|\n|-|-|-|\n" + "|Acme|120|9.50|\n" * 13
    content = "".join(f"## Part{n}\n\n{SENTENCE * 11}\n\n{table}\n" for n in range(sections))
    drawn = {"kind": "line", "title": "Sales", "labels": _labels(40), "series": _series(40)}
    report = {"title": "Sales", "content": content, "charts": [drawn] * (sections // 10)}
    for kind in "docx", "canvas", "pdf":
        async with watch.timing(kind):
            thread = await watch.ask(Call("create_report", report | {"format": kind}))
        file = thread.files[0] if thread.files else list(watch.slack.files.values())[-1]
        if isinstance(file, Canvas):
            text = file.markdown
        elif kind == "pdf":
            pages = PdfReader(io.BytesIO(file.content)).pages
            text = "".join(page.extract_text() for page in pages[-15:])
        else:
            text = ZipFile(io.BytesIO(file.content)).read("word/document.xml").decode()
        is_whole = f"Part{sections - 1}" in text and (kind == "canvas") == isinstance(file, Canvas)
        require(is_whole, f"the {kind} is not the report")


async def export(watch: Stopwatch, rows: int) -> None:
    for kind in "csv", "xlsx":
        query = {"query": f"select * from orders where id <= {rows}", "file": kind}
        async with watch.timing(kind):
            thread = await watch.ask(Call("query_internal_db", query))
        require(thread.files, f"no {kind}: {watch.seen.results}")
        content = thread.files[0].content
        if kind == "csv":
            lines = sum(1 for _ in csv.reader(io.StringIO(content.decode())))
        else:
            lines = ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml").count(b"</row>")
        require(lines == rows + 1, f"the {kind} has {lines} rows")


def _labels(count: int) -> list[str]:
    return [f"Day {n}" for n in range(count)]


def _series(count: int) -> list[dict[str, object]]:
    return [
        {"name": f"Shop {shop}", "values": [n * shop % 97 + 1 for n in range(count)]}
        for shop in range(1, 7)
    ]


def _word(pages: int) -> bytes:
    word = docx.Document()
    paragraph, table = word.add_paragraph(SENTENCE), word.add_table(8, 4)
    for cell in (cell for row in table.rows for cell in row.cells):
        cell.text = "120"
    for part in [paragraph._p, table._tbl] * (pages - 1):
        word.element.body.insert(0, deepcopy(part))
    word.save(file := io.BytesIO())
    return file.getvalue()


def _deck(pages: int) -> bytes:
    deck = pptx.Presentation()
    for number in range(pages):
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = SENTENCE
        slide.shapes.add_table(8, 4, 0, 0, 9, 9).table.cell(0, 0).text = str(number)
    deck.save(file := io.BytesIO())
    return file.getvalue()


def _page(pages: int) -> bytes:
    section = f"<p>{SENTENCE}</p><table>{('<tr>' + '<td>120</td>' * 4 + '</tr>') * 8}</table>"
    return f"<!doctype html><html><body>{section * pages}</body></html>".encode()


_feature = partial(Feature, prepare=switch_on)

FEATURES = {
    "chart": _feature("A chart of 6 lines, of {} and {} points", chart, (12, 400), {"": (0.5, 2)}),
    "code-files": _feature("Files from code, {} and {} MB", code_files, (1, 200), {"": (0.5, 5)}),
    "picture": _feature(
        "A picture drawn, and one changed of {} and {} pixels square (10 MB)",
        picture,
        (100, 1800),
        {"draw": (0.5, 0.5), "change": (0.5, 2)},
    ),
    "voice": _feature(
        "A clip of {} and {} minutes, by whose transcript",
        voice,
        (1, 30),
        {"Slack's": (0.5, 0.5), "xAI's": (0.5, 2)},
    ),
    "attachments": _feature(
        "An attachment of {} and {} pages",
        attachments,
        (1, 400),
        dict.fromkeys(("docx", "pptx", "html"), (1.5, 5)),
    ),
    "reports": _feature(
        "A report of {} and {} sections",
        reports,
        (1, 200),
        dict.fromkeys(("docx", "canvas", "pdf"), (1.5, 5)),
    ),
    "export": _feature(
        "A query's {} and {} rows as a file",
        export,
        (10, 250_000),
        {"csv": (1.5, 5), "xlsx": (1.5, 10)},
    ),
}
