"""Folders of documents reach the index, by the command and by themselves."""

import asyncio
import os
import shutil
from pathlib import Path

import docx
import openpyxl
import pptx
import pytest

from grokdesk.features.knowledge.documents import folder, reading, sync, watcher
from tests.knowledge.commands import operator, write  # noqa: F401
from tests.knowledge.feeding import Indexed
from tests.samples import pdf, saved

HANDBOOK = {"handbook": {"path": "handbook"}}


@pytest.fixture
def cli(operator):  # noqa: F811
    operator.configure(sources=HANDBOOK)
    return operator


def test_only_what_changed_is_read_and_what_is_gone_leaves_the_file(cli):
    write({"a.md": "Refunds take a week.", "b.md": "Parking zanzibar.", "c.txt": "Lunch at noon."})
    assert "3 documents (3 read, 0 removed)" in cli.run("sync").output
    before = Path("handbook/a.md").stat()
    write({"a.md": "Refunds take a year.", "c.txt": "Lunch at noon."})
    os.utime("handbook/a.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    Path("handbook/b.md").unlink()

    assert "2 documents (1 read, 1 removed)" in cli.run("sync").output
    assert [hit["text"] for hit in cli.hits("refunds parking")] == ["Refunds take a year."]
    assert not any(b"zanzibar" in file.read_bytes() for file in Path().glob("grokdesk.db*"))


def test_a_source_that_leaves_the_manifest_is_dropped_but_not_for_want_of_a_manifest(cli):
    write({"a.md": "Refunds zanzibar."})
    cli.run("sync")
    Path("manifest.json").unlink()
    assert "Knowledge is off" in cli.run("sync").output
    assert b"zanzibar" in Path("grokdesk.db").read_bytes()

    cli.configure()
    assert cli.hits("refunds") == []
    cli.run("sync")
    assert b"zanzibar" not in Path("grokdesk.db").read_bytes()


def test_a_missing_folder_is_reported_and_outlives_only_a_short_absence(cli, monkeypatch):
    write({"a.md": "Refunds."})
    cli.run("sync")
    shutil.move("handbook", "away")
    assert "is missing, or is not mounted" in cli.run("sync", status=1).output
    assert "is missing, or is not mounted" in cli.run("status").output
    shutil.move("away", "handbook")
    assert "1 document (0 read, 0 removed)" in cli.run("sync").output

    shutil.rmtree("handbook")
    cli.run("sync", status=1)
    monkeypatch.setattr(sync, "GRACE_SECONDS", 0)
    cli.run("sync", status=1)
    assert cli.hits("refunds") == []


def test_a_source_that_moves_keeps_nothing_of_its_old_folder(cli):
    write({"a.md": "Salaries."})
    cli.run("sync")
    cli.configure(sources={"handbook": {"path": "elsewhere", "private": False}})
    cli.run("sync", status=1)
    assert cli.hits("salaries") == []


def test_links_and_hidden_files_give_nothing_away(cli):
    write({"secret.md": "Salaries."}, under="outside")
    hidden = [".draft.md", ".git/notes.md", "~$plan.docx", "__MACOSX/a.md", "code.py"]
    write(dict.fromkeys([*hidden, "real.md"], "Salaries."))
    targets = {"file.md": "../outside/secret.md", "dir": "../outside", "draft.md": ".draft.md"}
    for name, target in (targets | {"loop": ".", "alias.md": "real.md"}).items():
        Path("handbook", name).symlink_to(target)
    os.mkfifo("handbook/pipe.md")

    cli.run("sync")

    assert cli.ids("salaries") == ["handbook/real.md"]
    assert cli.run("status").output.count("leads out of the folder") == len(targets)


def test_a_folder_swapped_for_a_link_after_it_was_listed_is_not_read(cli):
    write({"handbook/sub/a.md": "Lunch.", "outside/a.md": "Salaries."}, under=".")
    listed = folder.list_folder(Path("handbook")).files["sub/a.md"]
    shutil.rmtree("handbook/sub")
    Path("handbook/sub").symlink_to("../outside")
    with pytest.raises(folder.FileUnreadable, match="leads out"):
        folder.content_of(listed)


def test_odd_names_are_indexed_and_linked(cli):
    cli.configure(sources={"handbook": {"path": "handbook", "base_url": "https://w.example/hb"}})
    write(dict.fromkeys(["Q&A/50% off #1?.MD", "休暇.Txt", os.fsdecode(b"caf\xe9.md")], "Refunds."))
    cli.run("sync")
    links = {hit["id"]: hit["link"] for hit in cli.hits("refunds")}
    assert len(links) == 3
    assert (
        links["handbook/Q&A/50% off #1?.MD"]
        == "https://w.example/hb/Q%26A/50%25%20off%20%231%3F.MD"
    )
    assert links["handbook/休暇.Txt"] == "https://w.example/hb/%E4%BC%91%E6%9A%87.Txt"
    assert "(0 read, 0 removed)" in cli.run("sync").output


def test_a_table_is_indexed_and_each_passage_names_its_columns(cli):
    rows = "".join(f"# {number},Desk {number}\r\n" for number in range(300))
    table = f"\ufeffnumber,place\r\n{rows}# 300,Zanzibar\r\n"
    files = {"desks.csv": table, "fees.TSV": "fee\tsum\nParking\t5", "empty.csv": ""}
    write(files | {"old.csv": "name\nZoë".encode("cp1252")})
    assert "handbook/old.csv: it is not UTF-8" in cli.run("sync").output
    (hit,) = cli.hits("zanzibar")
    assert hit["text"].startswith("number,place\n") and "# 0," not in hit["text"]
    assert cli.ids("parking") == ["handbook/fees.TSV"]


def test_files_of_other_kinds_are_said_to_be_skipped(cli):
    others = [f"a.z{number}" for number in range(10)]
    write(dict.fromkeys(["a.md", "logo.png", "team/b.PNG", "Makefile", ".env", *others], "x"))
    for command in ("sync", "status"):
        output = cli.run(command).output
        assert "handbook: 1 document" in output
        assert "Skipped logo.png and 1 more: .png files are not read." in output
        assert "Skipped Makefile: files with no extension are not read." in output
        assert "Skipped 2 files of other kinds" in output


def test_a_secret_is_never_stored(cli):
    cli.variables["CRM_TOKEN"] = "hunter2222x"
    write({"a.md": "The CRM takes hunter2222x."})
    cli.run("sync")
    assert cli.hits("crm")[0]["text"] == "The CRM takes [redacted]."
    assert b"hunter2222x" not in Path("grokdesk.db").read_bytes()


def test_a_file_that_cannot_be_read_is_named_and_stops_nothing(cli):
    write({"good.md": "Refunds.", "was.md": "Refunds.", "old.doc": "x", "big.pdf": ""})
    os.truncate("handbook/big.pdf", folder.MAX_FILE_BYTES + 1)
    cli.run("sync")
    write({"was.md": "Refunds für alle".encode("cp1252")})
    cli.run("sync")

    output = cli.run("status").output
    assert "handbook/was.md: it is not UTF-8" in output
    assert "handbook/old.doc: its format is not read" in output
    assert "handbook/big.pdf: it is over 50 MB" in output
    assert cli.ids("refunds") == ["handbook/good.md"]


@pytest.mark.slow
def test_every_format_is_read(cli):
    word, deck, book = docx.Document(), pptx.Presentation(), openpyxl.Workbook()
    word.add_paragraph("Refunds")
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "Refunds"
    book.active.append(["Refunds", 30])
    files = {"a.DOCX": saved(word), "a.pptx": saved(deck), "a.xlsx": saved(book)}
    files |= {"a.pdf": pdf("Refunds"), "a.html": "<p>Refunds</p>"}
    write(files | {"cut.docx": saved(word)[:500], "scan.pdf": pdf(""), "text.pdf": "Refunds"})

    output = cli.run("sync").output

    assert cli.ids("refunds") == sorted(f"handbook/{name}" for name in files)
    assert "cut.docx: it is damaged" in output
    assert "scan.pdf: its pages are pictures" in output
    assert "text.pdf: it is not a pdf file" in output


def test_a_file_that_takes_too_long_does_not_take_its_batch_with_it(cli, monkeypatch):
    monkeypatch.setattr(reading, "MAX_READ_SECONDS", 0.01)
    write({"a.md": "Refunds.", "slow.pdf": pdf("Refunds")})
    assert "slow.pdf: it takes too much time or memory" in cli.run("sync").output
    assert cli.ids("refunds") == ["handbook/a.md"]


async def test_the_bot_follows_the_folder_and_the_manifest_by_itself(office, monkeypatch):
    monkeypatch.setattr(watcher, "LEASE_SECONDS", 1)  # a stop can interrupt its release
    monkeypatch.setattr(watcher, "MAX_PAUSE_SECONDS", 0.02)
    indexed, handbook = Indexed(office), office.folder / "handbook"
    write({"a.md": "One."}, under=handbook)
    office.configure(knowledge={"sources": HANDBOOK})
    await indexed.becomes("One.")

    (handbook / "a.md").unlink()
    write({"b.md": "Two."}, under=handbook)
    await indexed.becomes("Two.")

    await office.stop()
    office.manifest_path.write_text("{}")
    await office.start()
    await indexed.becomes()


async def test_one_process_syncs_at_a_time(office, monkeypatch):
    monkeypatch.setattr(watcher, "RETRY_SECONDS", 0.01)
    db, steps, is_waiting = office.bot.services.db, [], asyncio.Event()

    async def work():
        steps.append("start")
        await is_waiting.wait()
        steps.append("end")

    await asyncio.gather(*(watcher.exclusively(db, work, is_waiting.set) for _ in range(2)))
    assert steps == ["start", "end", "start", "end"]


def test_new_and_changed_files_in_one_sync_each_keep_only_their_own_words(cli):
    write({"b.md": "Parking is free."})
    cli.run("sync")
    write({"a.md": "Parking opens at six.", "b.md": "Parking costs money.", "c.md": "Lunch."})
    assert "3 documents (3 read, 0 removed)" in cli.run("sync").output
    found = sorted(hit["text"] for hit in cli.hits("parking"))
    assert (found, cli.hits("free")) == (["Parking costs money.", "Parking opens at six."], [])
    assert "(0 read, 0 removed)" in cli.run("sync").output
