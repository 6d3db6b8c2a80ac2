import asyncio

import pytest

from grokdesk.agent.store.claims import Claims
from grokdesk.testing.xai import Gate, Say
from tests.bot.test_voice import M4A, WORDS, send

pytestmark = [pytest.mark.postgres, pytest.mark.slow]


async def test_two_replicas_share_one_transcription(office, slack, model, dana, pair, monkeypatch):
    take, refused = Claims.take, asyncio.Event()

    async def watched(*arguments):
        if not (is_taken := await take(*arguments)):
            refused.set()
        return is_taken

    monkeypatch.setattr(Claims, "take", watched)
    clip = slack.add_clip(M4A, 36)
    model.responder = lambda _: [Say("Noted.")]
    model.media.will_hear(WORDS, 36, after=(gate := Gate()))
    threads = []
    for replica, is_there in zip(pair, (gate.reached, refused.wait), strict=True):
        replica.receives()
        threads.append(await send(dana, clip, wait=False))
        await asyncio.wait_for(is_there(), 20)
    gate.release()
    await slack.until(lambda: all(each.answers == ["Noted."] for each in threads), 20)
    assert [WORDS in request.text for request in model.requests] == [True, True]
    assert model.media.recordings == [M4A]
