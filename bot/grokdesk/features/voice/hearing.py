"""Turns a recording into words: by Slack's transcript, or else by xAI's speech to text."""

import asyncio
import io
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from grokdesk.agent.model import TurnModel
from grokdesk.agent.store.claims import Claims
from grokdesk.agent.store.clips import MAX_SENDS, Clips
from grokdesk.agent.turn import EndTurn
from grokdesk.config import Environment, ManifestFile
from grokdesk.db.database import Database
from grokdesk.errors import FileUnreadable, ModelError, StoreUnavailable
from grokdesk.features.voice.settings import VoiceSettings
from grokdesk.features.voice.transcripts import slack_transcript
from grokdesk.grok import media
from grokdesk.records import Json, Question, Request, Usage
from grokdesk.slack.api import SlackApi
from grokdesk.slack.download import download, look_up
from grokdesk.slack.reader import Message

MAX_BYTES = 25 * 2**20
MODEL = "speech-to-text"  # its name in reports of usage: xAI gives it none
CLAIM_SECONDS = 200  # longer than a transcription may take
RETRY_SECONDS = 0.25

SPOKEN = "What they say aloud, as part of this message, in"
RECORDING = "Transcript of the recording"

NO_TRANSCRIPT = "Slack has no transcript of it, and I am not set up to make one. Please type it"
NOT_HEARD = "it has not been transcribed. Send it again"
INTERRUPTED = "I tried to listen to it several times, and never finished. Please type it"
NO_LENGTH = "I cannot tell how long it is. Save it again as MP3 or WAV, and send that"
TOO_LONG = "it is too long: I listen to at most {:g} minutes. Send a shorter part"
SILENT = "I heard no words in it"

_MENTION = re.compile(r"<@[^>]+>")


@dataclass
class Transcriber:
    db: Database
    environment: Environment
    manifest_file: ManifestFile
    api: SlackApi
    model: TurnModel

    async def hear(
        self, payer: Request | None, message: Message, file: Json
    ) -> tuple[str, str] | None:
        """A heading for the model, and the words. None for a video, or any other kind of file."""
        file = await look_up(self.api, file)  # Slack's transcript often comes after the message
        is_clip = file.get("subtype") == "slack_audio"
        if not is_clip and str(file.get("mimetype")).startswith("video/"):
            return None
        if (words := await self._words(payer, message, file)) is None:
            return None
        if not words.strip():
            raise FileUnreadable(SILENT)
        # A forwarded clip, or a meeting to summarise, is not the author's own request.
        is_own = file.get("user", message.author) == message.author
        is_spoken = is_own and (is_clip or not _MENTION.sub("", message.markup).strip())
        return SPOKEN if is_spoken else RECORDING, words

    async def _words(self, payer: Request | None, message: Message, file: Json) -> str | None:
        kept = await Clips(self.db).get(file["id"])
        if kept and kept["words"] is not None:
            return str(kept["words"])
        if words := await slack_transcript(self.api, file):
            return words
        if kept and kept["sends"] >= MAX_SENDS:
            raise FileUnreadable(INTERRUPTED)
        if payer is None:
            raise FileUnreadable(NOT_HEARD)
        minutes = VoiceSettings.of(self.manifest_file.current).voice.max_minutes
        if not (minutes and self.environment.key_is_xais):
            raise FileUnreadable(NO_TRANSCRIPT)
        stated = (file.get("duration_ms") or 0) / 1000
        _check_length(stated, minutes)
        sound = await download(self.api, file, MAX_BYTES)
        extension, measured = await asyncio.to_thread(_measure, sound)
        if not (seconds := max(stated, measured)):
            if extension:
                raise FileUnreadable(NO_LENGTH)
            return None
        _check_length(seconds, minutes)
        try:
            async with self._claimed(file["id"], payer):
                if (kept := await Clips(self.db).get(file["id"])) and kept["words"] is not None:
                    return str(kept["words"])
                extension = extension or "m4a"
                return await self._transcribe(payer, message, file, sound, extension, seconds)
        except (EndTurn, ModelError) as error:
            is_question = isinstance(payer, Question) and payer.ts == message.ts
            if isinstance(error, EndTurn) and is_question:
                raise  # the usual notice of a limit, with its button
            raise FileUnreadable(str(error).rstrip(".")) from None

    @asynccontextmanager
    async def _claimed(self, file: str, payer: Request) -> AsyncIterator[None]:
        """Wait until no other request, on any replica, is having this file transcribed."""
        claims, key = Claims(self.db), f"transcribing {file}"
        while not await claims.take(key, payer.key, CLAIM_SECONDS):  # noqa: ASYNC110
            await asyncio.sleep(RETRY_SECONDS)
        try:
            yield
        finally:
            with suppress(StoreUnavailable):  # it lapses anyway
                await claims.release(key, payer.key)

    async def _transcribe(
        self,
        payer: Request,
        message: Message,
        file: Json,
        sound: bytes,
        extension: str,
        seconds: float,
    ) -> str:
        clips, usage = Clips(self.db), Usage()
        async with self.model.paid(
            payer, "speech_to_text", MODEL, media.speech_ticks(seconds), usage
        ):
            if not await clips.begin(file["id"], message.id, message.author, message.place):
                raise FileUnreadable(INTERRUPTED)
            try:
                heard = await media.transcribe(self.environment, usage, sound, extension)
            except ModelError:
                if not usage.started:
                    await clips.abandon(file["id"])
                raise
            words = self.manifest_file.secrets.redact(heard.replace("\0", ""))
            await clips.finish(file["id"], words)
        return words


def _check_length(seconds: float, max_minutes: float) -> None:
    if seconds > max_minutes * 60:
        raise FileUnreadable(TOO_LONG.format(max_minutes))


def _measure(content: bytes) -> tuple[str, float]:
    """The extension for a recording's format ("" if it is none), and its seconds (0 if unknown)."""
    import filetype
    from tinytag import TinyTag, TinyTagException

    kind = filetype.audio_match(content) or filetype.video_match(content)
    extension = kind.extension if kind else ""
    # Of raw AAC and of an MP4 in fragments, TinyTag measures only the start.
    if extension == "aac" or (content[4:8] == b"ftyp" and b"mvex\0\0\0" in content):
        return extension, 0
    try:
        tag = TinyTag.get(file_obj=io.BytesIO(content), tags=False)
    except TinyTagException:
        return extension, 0
    seconds = tag.duration or 0
    if extension == "wav" and tag.bitrate:  # one that was streamed claims the greatest length
        seconds = min(seconds, len(content) * 8 / (tag.bitrate * 1000))
    return extension, seconds
