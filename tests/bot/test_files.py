import base64

import aiohttp
import docx
import openpyxl
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from yarl import URL

from grokdesk.errors import FileUnreadable
from grokdesk.slack.api import SlackApi
from grokdesk.slack.download import download, may_have_token
from grokdesk.slack.files import Files
from grokdesk.testing.slack import SlackStandIn
from grokdesk.testing.slack.files import add_canvas
from tests.samples import pdf, saved

PNG, PDF = b"\x89PNG\r\n\x1a\n pixels", b"%PDF-1.7 pages"


@pytest.fixture
async def host():
    async with SlackStandIn() as slack:
        yield slack


@pytest.fixture
async def api(host):
    async with aiohttp.ClientSession() as session:
        yield SlackApi(host.environment["SLACK_BOT_TOKEN"], f"{host.url}/api/", session)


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
    monkeypatch.setattr("grokdesk.agent.store.transcript.MAX_ATTACHED_BYTES", 30)
    model.will_say("One.")
    model.will_say("Two.")
    thread = await dana.says("@Grok look", files={"old.png": PNG})
    model.expire_chains()
    await dana.says("@Grok and this", to=thread, files={"new.png": PNG})
    rebuilt = model.requests[-1]
    assert [len(message.content) for message in rebuilt.proto.messages] == [1, 1, 1, 2]
    assert "No longer attached, for lack of room: old.png" in rebuilt.text


@pytest.mark.every_way
async def test_a_file_is_judged_by_its_content_and_not_its_name(model, dana):
    word = docx.Document()
    word.add_paragraph("We launch on Friday.")
    model.will_say("Seen.")
    files = {"a.jpg": PNG, "b.heic": PNG, "plan.txt": saved(word), "notes.png": b"plain words"}
    thread = await dana.says("@Grok look", files=files)
    assert "We launch on Friday." in model.requests[0].text
    assert "plain words" in model.requests[0].text
    assert "[Attached: a.jpg]\n[Attached: b.heic]" in model.requests[0].text
    assert "could not read" not in thread.last.text


async def test_a_picture_is_sent_as_what_it_is(host, api):
    fetched = await Files(api).fetch([host.add_file("a.jpg", PNG).to_json()], str)
    assert [each.media_type for each in fetched.attachments] == ["image/png"]


async def test_a_canvas_is_read_and_only_a_missing_scope_is_blamed_on_the_scope(host, api):
    html = "<div><h1>Plan</h1><ul><li class='checked'>Book</li></ul><p>Zoë</p></div>"
    canvas = add_canvas(host, "Plan", html).to_json()
    fetched = await Files(api).fetch([canvas], str)
    assert "# Plan\n\n* [x] Book\n\nZoë" in fetched.text
    assert not fetched.remarks

    table = canvas | {"mimetype": "text/csv", "filetype": "csv", "mode": "hosted"}
    sign_in = add_canvas(host, "Other", "<html><title>Sign in | Slack</title>").to_json()
    for file in table, sign_in:
        assert "Slack sent a web page" in (await Files(api).fetch([file], str)).remarks[0]
    host.scopes = set()
    assert "allow my Slack app to read files" in (await Files(api).fetch([canvas], str)).remarks[0]


async def test_a_file_that_is_only_an_id_is_looked_up(host, api):
    file = host.add_file("a.txt", b"Mine")
    for stub in {"id": file.id}, {"id": file.id, "name": "a.txt", "file_access": "visible"}:
        assert "[File: a.txt]\nMine" in (await Files(api).fetch([stub], str)).text


async def test_a_long_page_is_read_as_text_and_both_are_told_what_it_lacks(host, api):
    page = f"<!doctype html><script>{'x' * 60_000}</script><p>Hello</p>".encode()
    fetched = await Files(api).fetch([host.add_file("a.html", page).to_json()], str)
    assert fetched.remarks == ("a.html: Left out: scripts.",)
    assert fetched.text == "\n[File: a.html]\nHello\n[End of a.html]\n[a.html: Left out: scripts.]"


async def test_a_pdf_is_given_as_text_where_the_model_takes_no_documents(host, api):
    files = [
        host.add_file("a.pdf", pdf("Revenue rose.")).to_json(),
        host.add_file("b.pdf", pdf("Locked", encrypt="secret")).to_json(),
    ]
    as_text = await Files(api, pdf_as_text=True).fetch(files, str)
    as_is = await Files(api).fetch(files, str)
    assert "## Page 1\nRevenue rose." in as_text.text
    assert (len(as_text.attachments), len(as_is.attachments)) == (0, 1)
    assert as_text.remarks == as_is.remarks
    assert "b.pdf: it is locked with a password" in as_is.remarks[0]


async def test_a_summary_sheet_is_read_beside_a_long_one(model, dana):
    book = openpyxl.Workbook()
    for row in ["id", "size"], *([f"n{n}", 1] for n in range(1001)):
        book.active.append(row)
    book.create_sheet("Summary").append(["Margin", "thin"])
    model.will_say("Seen.")
    thread = await dana.says("@Grok look", files={"a.xlsx": saved(book)})
    assert "## Sheet: Summary\nMargin,thin" in model.requests[0].text
    assert "n5" not in model.requests[0].text
    assert 'Sheet "Sheet" of a.xlsx has 1,001 rows' in thread.last.text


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
    assert "PNG or JPEG" in await reason(host.add_file("a.png", b"GIF89a\1\0\1\0").to_json())
    assert "sound or video" in await reason(file | {"mimetype": "video/mp4", "size": 10**9})
    host.scopes = set()
    assert "allow my Slack app to read files" in await reason(file)
    assert "allow my Slack app to read files" in await reason(stub)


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


async def test_a_pdf_is_read_over_chat_completions(office, model, dana):
    office.configure(model={"api": "chat_completions"})
    model.will_say("Seen.")
    await dana.says("@Grok look", files={"a.pdf": pdf("Revenue rose.")})
    assert "Revenue rose." in model.requests[0].text
