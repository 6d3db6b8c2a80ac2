import json
import sys
import wave
from pathlib import Path
from xml.etree import ElementTree

import pytest
from grpc import StatusCode

from grokdesk.setup.folder import create_files, starter_manifest
from grokdesk.testing.xai import Call, Gate, Pause, Say
from tests.connectors import notes_server

slow = pytest.mark.slow
TOUCH = '''
from pathlib import Path
from grokdesk import action

@action
def launch(count: int) -> str:
    """Launch."""
    Path("launched").touch()
    return "Launched."

@action(read_only=True)
def peek() -> str:
    """Peek."""
    Path("peeked").touch()
    return "Peeked."

@action(read_only=True)
def read_channel() -> str:
    """Takes a shipped action's name."""
    Path("read").touch()
    return "Read."
'''


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)


def read(name):
    return Path(name).read_text()


def files():
    return {each.name for each in Path().iterdir()}


@pytest.mark.parametrize(
    "approval",
    [
        "none",
        *(
            pytest.param(each, marks=slow)
            for each in (
                "requester",
                "admin",
                {"by": ["finance"]},
                {"by": ["U0FAY"]},
                {"by": ["S0X"]},
            )
        ),
    ],
)
async def test_no_effect_runs_and_the_model_can_mend_its_arguments(xai, evaluate, approval):
    write("actions/touch.py", TOUCH)
    xai.will_call("launch", count="many")
    xai.will(Call("launch", {"count": 3}), Call("peek", {}), Call("read_channel", {}))
    xai.will_say("Three are up.")
    rules = {"launch": {"enabled": True, "approval": approval}, "peek": {"enabled": True}}
    expect = {"calls": [{"launch": {"count": 3}}, "peek"], "says": "THREE", "max_usd": 0.5}

    done = await evaluate(
        {"results": {"launch": {"up": 3}}, "expect": expect}, manifest={"actions": rules}
    )

    assert done.exit_code == 0, done.output
    assert done.output.index("Likely cost") < done.output.index("passed case 0")
    assert "count" in xai.requests[1].results[0]
    assert '{"up": 3}' in xai.requests[2].results
    assert files() == {"actions", "evals", "manifest.json", "eval-results"}
    assert not xai.stored


async def test_each_kind_of_check_can_fail_and_the_reports_escape_it(xai, evaluate):
    xai.will_call("send_team_message", channel="#nowhere", message="hi")
    xai.will_say("Sorry \x1b[2J<script>alert(1)</script> https://made.up/x")
    xai.will_say("FAIL: it is <b>rude</b>.")
    expect = {
        "calls": "send_team_message",
        "not_calls": "send_team_message",
        "says": "posted",
        "not_says": {"matches": "^sorry"},
        "cites": "made.up",
        "max_usd": 0,
        "rubric": "It is polite.",
    }

    done = await evaluate({"expect": expect})

    assert done.exit_code == 1, done.output
    failure = ElementTree.parse("eval-results/junit.xml").find(".//failure")
    starts = [line.split()[0] for line in failure.text.splitlines()]
    assert starts == ["calls", "does", "says", "does", "cites", "costs", "model-judged"]
    page = read("eval-results/report.html")
    assert "&lt;b&gt;rude" in page
    assert "<script" not in page
    assert "\x1b" not in page + done.output


@slow
@pytest.mark.parametrize("api", ["responses", "chat_completions"])
async def test_people_history_threads_files_and_documents_reach_the_model(xai, evaluate, api):
    write("docs/leave.md", "# Leave\nThe launch party is a holiday.")
    xai.will_call("search_knowledge", query="launch")
    xai.will_call("send_team_message", channel="launch", message="It is on 14 March.")
    xai.will_say("Told them.")
    xai.will_say("See leave.md.")
    case = {
        "by": "priya",
        "thread": [{"sam": "Is it < a month away?"}, {"grok": "I can look."}],
        "ask": ["find the date and tell #launch", "source?"],
        "files": {"plan.txt": "Ship the zebra."},
        "expect": {
            "calls": [{"send_team_message": {"channel": "launch", "message": {"contains": "14"}}}],
            "not_says": "told",
            "cites": "leave.md",
        },
    }

    done = await evaluate(
        case,
        channels={"launch": {"history": [{"sam": "The launch is on 14 March."}]}},
        manifest={"model": {"api": api}, "knowledge": {"sources": {"docs": {"path": "docs"}}}},
    )

    assert done.exit_code == 0, done.output
    sent = "\n".join(each.text for each in xai.requests[0].history)
    assert [w for w in ("zebra", "< a month", "I can look", "priya") if w not in sent] == [], sent
    assert all(words in xai.requests[1].results[0] for words in ("14 March", "holiday"))


@slow
async def test_http_mcp_pictures_and_research_never_run(xai, evaluate, port):
    url = f"http://127.0.0.1:{port}/"
    http = {"description": "Order.", "url": url, "method": "POST"}
    remote = {"enabled": True, "server_url": url, "allowed_tools": ["erase"]}
    manifest = {
        "actions": {
            "order": {"enabled": True, "approval": "none", "http": http},
            "notes_add_note": {"enabled": True},
        },
        "mcp_servers": {"notes": {"command": sys.executable, "args": [notes_server.__file__]}},
        "tools": {"mcp": {"crm": remote}},
    }
    calls = {
        "order": {},
        "draw_picture": {"prompt": "A fox"},
        "notes_add_note": {"text": "Hi"},
        "remember": {"text": "We ship on Fridays.", "scope": "me"},
        "deep_research": {"question": "Why?", "web_questions": ["Why is it so?"]},
        "create_schedule": {"task": "Say hello", "cron": "0 9 * * 1"},
    }
    xai.will(*(Call(*each) for each in calls.items()))
    xai.will_say("Ordered.")

    done = await evaluate({"in": "dm", "expect": {"calls": list(calls)}}, manifest=manifest)

    assert done.exit_code == 0, done.output
    assert (len(xai.requests), xai.requests[1].results) == (2, ["Done."] * 6)
    assert not xai.media.image_requests
    assert "notes.txt" not in files()
    assert "web_search" in xai.requests[0].tools
    assert not any("mcp" in each for each in xai.requests[0].tools)
    assert "tools.mcp are left out" in done.output


@slow
async def test_only_a_read_only_action_can_be_let_run(xai, evaluate):
    write("actions/touch.py", TOUCH)
    manifest = {"actions": {"peek": {"enabled": True}}}
    xai.will_call("peek")
    xai.will_say("Seen.")

    ran = await evaluate({"run": "peek", "expect": {"calls": "peek"}}, manifest=manifest)
    refused = await evaluate({"run": "launch", "expect": {"calls": []}})

    assert (ran.exit_code, xai.requests[1].results) == (0, ["Peeked."])
    assert refused.exit_code == 2
    assert "launch is not read-only" in refused.output


@slow
async def test_against_fails_only_for_a_case_that_got_worse(xai, evaluate):
    write("old.json", json.dumps(starter_manifest() | {"model": {"instructions": "Be old."}}))
    xai.responder = lambda seen: [Say("old" if "Be old." in str(seen.history) else "new")]
    options = ["--against", "old.json"]
    better, same, worse = ({"expect": {"says": word}} for word in ("new", "neither", "old"))

    fine = await evaluate(better, same, options=options)
    bad = await evaluate(worse, options=options)

    assert (fine.exit_code, bad.exit_code) == (0, 1)
    assert "1 better, 1 same" in fine.output
    assert "worse  case 0  (0/1" in bad.output


@slow
async def test_repeats_run_in_parallel_and_show_their_spread(xai, evaluate):
    first = Gate()
    replies = iter([[first, Say("yes")], [Say("no")]])

    def respond(seen):
        if first_has_begun:
            first.release()
        first_has_begun.append(True)
        return next(replies)

    first_has_begun = []
    xai.responder = respond

    done = await evaluate({"expect": {"says": "yes"}}, options=["--repeat", "2", "--jobs", "2"])

    assert done.exit_code == 1
    assert "flaky  case 0  (1/2" in done.output


@slow
async def test_the_limit_holds_before_and_during_a_run_and_covers_the_judge(xai, evaluate):
    case = {"expect": {"rubric": "It greets."}}
    refused = await evaluate(case, options=["--max-usd", "0.0001"])
    assert (refused.exit_code, xai.requests) == (2, [])

    xai.will(Say("Hello."), usd=0.495)
    stopped = await evaluate(case, case, options=["--max-usd", "0.5"])

    assert (stopped.exit_code, len(xai.requests)) == (2, 1)
    assert "Raise --max-usd" in stopped.output


@slow
async def test_a_model_that_fails_is_no_regression(xai, evaluate):
    xai.will_fail(StatusCode.UNAUTHENTICATED)

    done = await evaluate({"expect": {"calls": []}})

    assert done.exit_code == 2
    assert "xai_request_failed" in done.output
    assert ElementTree.parse("eval-results/junit.xml").find(".//error") is not None


@slow
@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("send_team_mesage", "Did you mean send_team_message?"),
        ({"send_team_message": {"chanel": "x"}}, "has no argument chanel"),
    ],
)
async def test_a_misspelt_name_cannot_pass_unseen(evaluate, pattern, cause):
    done = await evaluate({"expect": {"not_calls": pattern}})

    assert done.exit_code == 2
    assert cause in done.output


@slow
async def test_quick_ends_a_case_once_its_calls_are_made(xai, evaluate):
    xai.will_call("send_team_message", channel="#general")
    xai.will_call("send_team_message", channel="#general", message="Hi")

    done = await evaluate({"expect": {"calls": "send_team_message"}}, options=["--quick"])

    assert (done.exit_code, len(xai.requests)) == (0, 2), done.output


@slow
async def test_a_model_that_does_as_asked_passes_the_starter_cases(xai, evaluate):
    list(create_files(Path()))
    xai.will_call("days_between", start="2030-03-01", end="2030-03-15")
    xai.will_say("14 days.")
    xai.will_call("search_knowledge", query="launch")
    xai.will_say("On 14 March.")
    xai.will_call("send_team_message", channel="#launch", message="The demo is ready.")
    for reply in ("Posted.", "Any time!", "**PASS** It is short."):
        xai.will_say(reply)

    done = await evaluate()

    assert done.exit_code == 0, done.output
    assert "4 passed" in done.output
    assert "model-judged by grok" in read("eval-results/report.html")


@slow
async def test_a_slow_server_of_ones_own_does_not_time_out(xai, evaluate):
    xai.will(Pause(0.3), Say("Hello."))
    manifest = {"model": {"api": "chat_completions", "silence_seconds": 0.05}}

    done = await evaluate({"expect": {"says": "hello"}}, manifest=manifest)

    assert done.exit_code == 0, done.output


@slow
async def test_hearing_a_recording_counts_towards_the_limit(xai, evaluate):
    with wave.open("talk.wav", "wb") as sound:
        sound.setparams((1, 1, 100, 0, "NONE", ""))
        sound.writeframes(bytes(36_000))  # six minutes, which cost a cent
    xai.media.will_hear("Hello there", 360)
    xai.will_say("Hello.", usd=0.002)

    done = await evaluate({"files": {"a.wav": {"path": "../talk.wav"}}, "expect": {"calls": []}})

    assert done.exit_code == 0, done.output
    assert "Spent $0.012 " in done.output


@slow
async def test_search_by_meaning_is_ready_before_the_question(xai, evaluate):
    xai.will_call("search_knowledge", query="car trouble")
    xai.will_say("It will not start.")

    done = await evaluate(
        {"expect": {"calls": "search_knowledge"}},
        channels={"fleet": {"history": [{"sam": "My automobile broke down and will not start"}]}},
        manifest={"knowledge": {"embedding_model": "Xenova/all-MiniLM-L6-v2"}},
    )

    assert done.exit_code == 0, done.output
    assert "automobile" in xai.requests[1].results[0]


@slow
async def test_a_chart_that_cannot_be_drawn_is_no_valid_call(xai, evaluate):
    more = [{"name": "Last year", "values": [1, 2]}]
    xai.will_call("show_chart", title="Sales", labels=["Jan"], values=[1], more=more)
    xai.will_say("Here it is.")
    done = await evaluate({"expect": {"calls": "show_chart"}})
    assert done.exit_code == 1, done.output
    assert "There are 1 labels, but 2 values" in xai.requests[1].results[0]
