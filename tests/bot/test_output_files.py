import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grokdesk import action
from grokdesk.agent.output_files import MAX_FILE_BYTES, PASSIVE_KINDS, safe_filename
from grokdesk.testing.xai import Call, Gate, Say, Search


def makes(*files, **more):
    return Search("plot()", tool="code_execution", files=files, **more)


def uploaded(thread):
    return [(file.name, file.content) for file in thread.files]


@pytest.fixture(autouse=True)
def code_execution(office):
    office.configure(tools={"code_execution": {"enabled": True}})


@pytest.mark.parametrize("words", [[Say("Here.")], []])
async def test_files_are_uploaded_with_safe_names_and_deleted_at_xai(model, dana, words):
    model.will(makes(("/tmp/my plot.png", b"\x89PNG"), ("page.html", b"<p>")), *words)
    thread = await dana.says("@Grok plot it")
    assert uploaded(thread) == [("my-plot.png", b"\x89PNG"), ("page.html.txt", b"<p>")]
    assert (len(model.requests), model.batches.files) == (1, {})


async def test_each_missing_file_is_named_and_the_answer_is_kept(slack, model, dana):
    model.batches.fail("RetrieveFileContent")
    slack.fail("files.getUploadURLExternal", "file_uploads_disabled")
    bad = {"lost.csv": b"a", "big.csv": bytes(MAX_FILE_BYTES + 1), "no.csv": b"", "off.csv": b"a"}
    model.will(makes(*bad.items(), *((f"{n}.csv", b"a") for n in range(7))), Say("Here."))
    thread = await dana.says("@Grok split it")
    assert [name for name, _ in uploaded(thread)] == [f"{n}.csv" for n in range(6)]
    (answer,) = [message for message in thread.replies if message.markdown == "Here."]
    for remark in (
        "Grok made 11 files. I attach only the first 10",
        "lost.csv: xAI did not hand it over",
        "big.csv: it is over the limit of 20 MB",
        "no.csv: it is empty",
        "off.csv: Slack refused",
    ):
        assert remark in answer.text


async def test_a_restart_uploads_each_file_once_and_asks_nothing_again(office, slack, model, dana):
    held = slack.hold("files.completeUploadExternal", after=True)
    model.will(makes(("a.csv", b"a"), ("b.csv", b"b")), Say("Here."))
    thread = await dana.says("@Grok split it", wait=False)
    await held.reached()
    await office.stop()
    held.release()
    await office.start()
    await office.settled()
    assert uploaded(thread) == [("a.csv", b"a"), ("b.csv", b"b")]
    assert (thread.answers, len(model.requests)) == (["Here."], 1)


async def test_a_file_of_internal_data_is_kept_from_a_guest_who_has_joined(office, model, dana):
    @action(read_only=True)
    def sales() -> str:
        """Look up sales."""
        return "1200"

    office.install(sales)
    model.will(Call("sales"))
    model.will(makes(("sales.csv", b"1200"), during=(gate := Gate())), Say("Here."))
    thread = await dana.says("@Grok sales as a file", wait=False)
    await gate.reached()
    office.user("gus", guest=True)
    gate.release()
    await office.settled()
    assert thread.files == []
    assert "could not attach sales.csv: a guest can read" in thread.last.text


@settings(max_examples=60, derandomize=True)
@given(st.text(), st.sampled_from(["", ".png", ".exe", ".PDF"]))
def test_any_name_becomes_a_plain_one_of_a_kind_that_does_not_run(name, ending):
    match = re.fullmatch(r"\w[\w.-]{0,79}\.(\w+)", safe_filename(name + ending))
    assert match[1].lower() in PASSIVE_KINDS
