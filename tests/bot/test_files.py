import base64
import io
import zipfile
from datetime import datetime

import aiohttp
import openpyxl
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from yarl import URL

from grokdesk.errors import FileUnreadable
from grokdesk.slack.api import SlackApi
from grokdesk.slack.download import download, may_have_token
from grokdesk.slack.file_text import text_of
from grokdesk.slack.files import Files
from grokdesk.testing.slack import SlackStandIn

PNG, PDF = b"\x89PNG\r\n\x1a\n pixels", b"%PDF-1.7 pages"


@pytest.fixture
async def host():
    async with SlackStandIn() as slack:
        yield slack


@pytest.fixture
async def api(host):
    async with aiohttp.ClientSession() as session:
        yield SlackApi(host.environment["SLACK_BOT_TOKEN"], f"{host.url}/api/", session)


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.needs("server_tools")
async def test_files_reach_the_model_and_an_unreadable_one_is_named(model, dana):
    model.will_say("Seen.")
    files = {"a.png": PNG, "b.pdf": PDF, "c.csv": "\ufeffZoë;007".encode(), "d.txt": b"Zo\xeb"}
    thread = await dana.says("@Grok look", files=files)
    words, picture, document = model.requests[0].proto.messages[-1].content
    assert "\nZoë;007\n" in words.text
    assert picture.image_url.image_url == f"data:image/png;base64,{base64.b64encode(PNG).decode()}"
    assert (document.file.filename, document.file.data) == ("b.pdf", PDF)
    assert "I could not read d.txt: it is not UTF-8" in thread.last.text


async def test_a_rebuilt_thread_resends_only_the_newest_attachments(model, dana, monkeypatch):
    monkeypatch.setattr("grokdesk.store.transcript.MOST_ATTACHED_BYTES", 30)
    model.will_say("One.")
    model.will_say("Two.")
    thread = await dana.says("@Grok look", files={"old.png": PNG})
    model.expire_chains()
    await dana.says("@Grok and this", to=thread, files={"new.png": PNG})
    rebuilt = model.requests[-1]
    assert [len(message.content) for message in rebuilt.proto.messages] == [1, 1, 1, 2]
    assert "No longer attached, for lack of room: old.png" in rebuilt.text


def test_a_workbook_gives_every_sheet_with_cells_in_their_columns():
    book = openpyxl.Workbook()
    book.active.append(["007", None, "a,b", 0, datetime.fromisoformat("2026-01-02")])
    book.create_sheet("Q2")["C5"] = "Zoë"
    text = text_of("a.XLSX", saved(book), 1000)
    assert text == '## Sheet: Sheet\n007,,"a,b",0,2026-01-02\n## Sheet: Q2\n,,Zoë\n'


def test_a_workbook_that_is_damaged_or_unpacks_hugely_is_refused():
    with zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr("xl/sharedStrings.xml", bytes(51 * 2**20))
    wide = openpyxl.Workbook()
    for row in range(1, 200):
        wide.active.cell(row, 16_384, "x")
    for content, why in [(bomb.getvalue(), "too big"), (saved(wide), "too big"), (PDF, "damaged")]:
        with pytest.raises(FileUnreadable, match=why):
            text_of("a.xlsx", content, 10**9)


async def test_one_budget_covers_all_the_files_of_a_question(host, api):
    files, long = Files(api), host.add_file("long.txt", b"ab" * 50_000).to_json()
    first = await files.fetch([long], lambda text: text.replace("a", "*"))
    assert (first.text.count("*b"), first.remarks) == (50_000, ())
    second = await files.fetch([long], str)
    assert second.remarks == ("I read only the first 50,000 characters of long.txt.",)
    large = host.add_file("large.png", PNG + bytes(6 * 2**20)).to_json()
    third = await files.fetch([large] * 9, str)
    assert len(third.attachments) == 1
    assert "large.png: it is too big" in third.remarks[0]
    assert "at most 10 files" in third.remarks[-1]


async def test_too_big_is_refused_before_and_while_downloading(host, api):
    file = host.add_file("a.csv", b"x" * 101).to_json()
    for claimed, downloads in [(101, 0), (1, 1)]:
        with pytest.raises(FileUnreadable, match="too big"):
            await download(api, file | {"size": claimed}, 100)
        assert len(host.calls) == downloads
    assert await download(api, file, 101) == b"x" * 101


async def test_each_kind_of_file_that_cannot_be_had_says_why(host, api):
    file = host.add_file("a.html", b"<p>Mine</p>").to_json()
    stub = {"id": file["id"], "file_access": "check_file_info"}
    assert "[File: a.html]\n<p>Mine</p>" in (await Files(api).fetch([stub], str)).text

    async def reason(file):
        (remark,) = (await Files(api).fetch([file], str)).remarks
        return remark

    assert "plan" in await reason({"id": "F1", "mode": "hidden_by_limit"})
    assert "outside Slack" in await reason(file | {"is_external": True})
    assert "deleted" in await reason(stub | {"id": "FGONE"})
    assert "PNG or JPEG" in await reason(file | {"mimetype": "image/heic"})
    assert "damaged" in await reason(file | {"mimetype": "image/png"})
    host.scopes = set()
    assert "files:read" in await reason(file)
    assert "files:read" in await reason(stub)


async def test_the_token_goes_to_no_other_origin():
    reached = []

    async def serve(request):
        reached.append(request.url.port)
        if target := request.query.get("to"):
            raise web.HTTPFound(target)
        return web.Response(body=request.headers["Authorization"].encode())

    def server():
        app = web.Application()
        app.router.add_get("/", serve)
        return TestServer(app)

    async with server() as ours, server() as other, aiohttp.ClientSession() as session:
        api, home = SlackApi("xoxb-1", str(ours.make_url("/api/")), session), ours.make_url("/")
        assert await download(api, {"url_private": str(home % {"to": "/"})}, 99) == b"Bearer xoxb-1"
        for url in other.make_url("/"), home % {"to": str(other.make_url("/"))}:
            with pytest.raises(FileUnreadable, match="leads away"):
                await download(api, {"url_private": str(url)}, 99)
        assert reached == [ours.port] * 3


def test_slacks_file_host_is_matched_exactly():
    def allowed(url):
        return may_have_token(URL(url), "https://slack.com/api/")

    assert allowed("https://files.slack.com/files-pri/a")
    assert not allowed("http://files.slack.com/")
    assert not allowed("https://files.slack.com:8443/")
    assert not allowed("https://files.slack.com.example/")
    assert not allowed("https://files.slack.com@other.example/")
