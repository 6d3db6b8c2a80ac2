import html
import random
import sys

import pytest

from grokdesk.config import Environment
from grokdesk.features.voice.transcripts import vtt_text
from grokdesk.grok.media import speech_url
from grokdesk.records import to_ticks
from grokdesk.testing.colleague import Thread
from grokdesk.testing.xai import Gate, Say
from tests.samples import wav
from tests.stored import everything_in, query

M4A = b"\0\0\0\x1cftypM4A \0\0\0\0M4A isommp42"
WORDS = "when is the marmot launch"


@pytest.fixture(autouse=True)
def answers(model):
    model.responder = lambda _: [Say("Noted.")]


def spent(office):
    return query(office.database, "select ticks from spend where model = 'speech-to-text'")


async def send(person, clip, text="@Grok", to=None, *, wait=True):
    conversation, text = to or person.home, text.replace("@Grok", f"<@{person.slack.bot.id}>")
    message = await person.slack.say(person.user, conversation, text, files=[clip.to_json()])
    if wait:
        await person.settled()
    return Thread(conversation, message.ts)


async def test_a_clip_alone_in_a_direct_message_is_the_question(office, slack, model, dana):
    clip = slack.add_clip(M4A, 36)
    clip.details["mimetype"] = "video/mp4"
    model.media.will_hear(f"{WORDS} {model.api_key}", 36)
    thread = await send(dana, clip, "", dana.dm)
    assert thread.answers == ["Noted."]
    assert f"as part of this message, in: audio_message.m4a]\n{WORDS}" in model.requests[0].text
    assert model.api_key not in model.requests[0].text
    assert model.api_key.encode() not in everything_in(office.database)
    assert (model.media.recordings, spent(office)) == ([M4A], [to_ticks(0.001)])
    assert query(office.database, "select user_id from audit where action = 'speech_to_text'") == [
        dana.id
    ]


async def test_slacks_whole_transcript_is_used_and_costs_nothing(office, slack, model, dana):
    for words in (WORDS, " ".join(["R&D <3"] * 40) + " the end"):
        await send(dana, slack.add_clip(M4A, 5, words))
        assert f"\n{words}\n" in model.requests[-1].text
    assert not model.media.recordings and not spent(office)

    clip = slack.add_clip(M4A, 5, "long " * 40)
    clip.details["vtt"] = f"{slack.url}/files-pri/T-F0/gone.vtt"
    model.media.will_hear(WORDS)
    await send(dana, clip)
    assert WORDS in model.requests[-1].text and "long long" not in model.requests[-1].text


async def test_a_clip_is_paid_for_once_and_erased_with_its_message(office, slack, model, dana):
    model.media.will_hear(WORDS)
    clip = slack.add_clip(M4A, 5)
    thread = await send(dana, clip)
    await slack.edit(thread.messages[0], f"<@{slack.bot.id}> briefly")
    model.expire_chains()
    await dana.says("@Grok and then?", to=thread)
    assert "briefly" in model.requests[-1].text and WORDS in model.requests[-1].text
    assert len(model.media.recordings) == len(spent(office)) == 1

    await slack.delete(thread.messages[0])
    await office.settled()
    assert WORDS.encode() not in everything_in(office.database)


async def test_a_colleagues_recording_is_heard_and_goes_when_they_are_forgotten(
    office, model, dana, lee
):
    thread = await lee.says("Today's meeting", files={"meeting.wav": wav(2)})
    model.media.will_hear(WORDS, 2)
    await dana.says("@Grok sum it up", to=thread)
    assert f"[Transcript of the recording: meeting.wav]\n{WORDS}" in model.requests[0].text
    await lee.clicks("Erase", on=await lee.runs("/grok forget me"))
    assert WORDS.encode() not in everything_in(office.database)


async def test_what_cannot_be_heard_is_named_with_the_reason(office, slack, model, dana):
    big = slack.add_clip(M4A, 5)
    big.details["size"] = 26 * 2**20
    office.configure(voice={"max_minutes": 0.1})
    for file, reason in [
        (slack.add_clip(M4A, 7), "at most 0.1 minutes"),
        (slack.add_file("long.wav", wav(7)), "at most 0.1 minutes"),
        (big, "I have room for 25 MiB"),
        (slack.add_file("damaged.m4a", M4A), "cannot tell how long"),
        (slack.add_file("film.mp4", M4A), "video"),
    ]:
        assert reason in (await send(dana, file)).last.text
    office.configure(voice={"max_minutes": 0})
    assert "Please type it" in (await send(dana, slack.add_clip(M4A, 1))).last.text
    assert not model.media.recordings and not spent(office)


def box(kind, content):
    return (8 + len(content)).to_bytes(4) + kind + content


async def test_a_length_that_the_file_misstates_is_not_believed(office, slack, model, dana):
    aac = (b"\xff\xf1\x60\x40\x20\x1f\xfc" + bytes(249)) * 40
    two_seconds = box(b"mvhd", bytes(12) + (1000).to_bytes(4) + (2000).to_bytes(4) + bytes(80))
    fragments = M4A + box(b"moov", two_seconds + box(b"mvex", box(b"trex", bytes(24))))
    for name, content in ("raw.aac", aac), ("fragments.m4a", fragments):
        file = slack.add_file(name, content)
        file.details["mimetype"] = "audio/mp4"
        assert "cannot tell how long" in (await send(dana, file)).last.text
    assert not model.media.recordings

    streamed = wav(2)[:40] + b"\xff" * 4 + wav(2)[44:]
    model.media.will_hear(WORDS, 2)
    await send(dana, slack.add_file("streamed.wav", streamed))
    assert WORDS in model.requests[-1].text


async def test_a_failure_is_said_and_is_not_charged(office, slack, model, dana):
    clip = slack.add_clip(M4A, 36)
    model.media.will_not_hear(503)
    assert "xAI is down" in (await send(dana, clip)).last.text
    model.media.will_not_hear(307, Location=f"{model.rest.url}/stt")
    assert "The request to xAI failed" in (await send(dana, clip)).last.text
    model.media.will_hear(" ", 36)
    assert "I heard no words" in (await send(dana, clip)).last.text
    assert (len(model.media.recordings), sorted(spent(office))) == (3, [0, 0, to_ticks(0.001)])


async def test_an_empty_budget_sends_nothing(office, slack, model, dana):
    office.configure(limits={"usd_per_user_day": 0.01})
    assert "daily limit" in (await send(dana, slack.add_clip(M4A, 600))).last.text
    assert not model.media.recordings and not model.requests


async def test_another_servers_key_is_not_used_for_speech(office, slack, model, dana, monkeypatch):
    office.configure(model={"api": "chat_completions"})
    own_server = {"XAI_API_KEY": model.api_key, "XAI_BASE_URL": model.rest.url}
    monkeypatch.setattr(type(model), "environment", own_server)
    await office.restart()
    assert "Please type it" in (await send(dana, slack.add_clip(M4A, 1))).last.text
    await send(dana, slack.add_clip(M4A, 1, WORDS))
    assert WORDS in model.requests[-1].text and not model.media.recordings


async def test_a_clip_that_is_taken_out_of_its_message_is_erased(office, slack, model, dana):
    model.media.will_hear(WORDS)
    thread = await send(dana, slack.add_clip(M4A, 5))
    thread.messages[0].extra.pop("files")
    await slack.edit(thread.messages[0], f"<@{slack.bot.id}> never mind")
    await office.settled()
    assert not query(office.database, "select file from clips")


@pytest.mark.parametrize("crashes", [1, pytest.param(3, marks=pytest.mark.slow)])
async def test_a_clip_is_heard_again_after_a_crash_and_each_try_is_on_record(
    office, slack, model, dana, crashes
):
    gates = [Gate() for _ in range(crashes)]
    for gate in gates:
        model.media.will_hear("lost", 36, after=gate)
    if crashes == 1:
        model.media.will_hear(WORDS, 36)
    thread = await send(dana, slack.add_clip(M4A, 36), wait=False)
    for gate in gates:
        await gate.reached()
        await office.restart()
    await office.settled()
    (request,) = model.requests
    assert (WORDS in request.text) == (crashes == 1)
    assert ("never finished. Please type it" in thread.last.text) == (crashes == 3)
    tries = min(crashes + 1, 3)
    assert (len(model.media.recordings), spent(office)) == (tries, [to_ticks(0.001)] * tries)
    audited = query(office.database, "select user_id from audit where action = 'speech_to_text'")
    assert audited == [dana.id] * tries


async def test_two_requests_at_once_share_one_transcription(office, slack, model, dana):
    clip = slack.add_clip(M4A, 36)
    model.media.will_hear(WORDS, 36, after=(gate := Gate()))
    await send(dana, clip, wait=False)
    await gate.reached()
    held = slack.hold("files.info", after=True)
    await send(dana, clip, wait=False)
    await held.reached()
    held.release()
    await dana.says("@Grok hello", wait=False)
    await slack.until(lambda: model.requests)
    gate.release()
    await office.settled()
    assert [WORDS in request.text for request in model.requests] == [False, True, True]
    assert spent(office) == [to_ticks(0.001)]


async def test_a_plain_mention_runs_no_code_for_pictures_or_voice(dana):
    files = set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        await dana.says("@Grok hello")
    finally:
        sys.setprofile(None)
    ours = [name.rpartition("grokdesk/")[2] for name in files]
    assert "slack/reader.py" in ours
    assert not [
        n for n in ours if n.startswith(("features/voice", "features/pictures", "grok/media"))
    ]


@pytest.mark.parametrize(
    ("variables", "url"),
    [
        ({}, "https://api.x.ai/v1/stt"),
        ({"XAI_API_HOST": "gateway.example:8443"}, "https://gateway.example:8443/v1/stt"),
        ({"XAI_BASE_URL": "https://proxy.example/x/"}, "https://proxy.example/x/stt"),
    ],
)
def test_recordings_go_only_to_a_host_that_has_the_key_already(variables, url):
    assert speech_url(Environment.of(variables)) == url


def test_the_words_of_any_vtt_file_come_back():
    rng = random.Random(1)
    pieces = ["a", "Zoë", "-->", "<b>", "&amp;", "1", "NOTE", "WEBVTT", "東京", "-5"]
    for _ in range(200):
        cues = [[rng.choice(pieces) for _ in range(rng.randint(1, 4))] for _ in range(4)]
        vtt = "WEBVTT\n\nNOTE not said\n"
        for cue in cues:
            lead, text = rng.choice(["", "- ", "<v Dana>"]), rng.choice(" \n").join(cue)
            vtt += f"\n{rng.choice(['', '7' + chr(10)])}00:01.000 --> 00:02.000\n"
            vtt += f"{lead}{html.escape(text)}\n"
        vtt = vtt.replace("\n", rng.choice(["\n", "\r\n"]))
        assert vtt_text(vtt) == " ".join(word for cue in cues for word in cue)


async def test_a_triggers_run_hears_the_clip_that_set_it_off(office, slack, model, dana):
    trigger = {"enabled": True, "owner": dana.id, "task": "Sum it up."}
    office.configure(triggers={"ears": trigger | {"on": {"reaction": {"emoji": ":ear:"}}}})
    thread = await send(dana, slack.add_clip(M4A, 36), "")
    assert not model.media.recordings
    model.media.will_hear(WORDS, 36)
    await dana.reacts("ear", thread.messages[0])
    assert WORDS in model.requests[0].text
    assert spent(office) == [to_ticks(0.001)]
