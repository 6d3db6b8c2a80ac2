"""The transcripts that Slack makes of some recordings."""

import html
import re

from grokdesk.documents.reader import decoded
from grokdesk.errors import FileUnreadable
from grokdesk.records import Json
from grokdesk.slack.api import SlackApi
from grokdesk.slack.download import download

MAX_VTT_BYTES = 2**20

_CUE = re.compile(r"^.*-->.*\n((?:.+\n?)*)", re.MULTILINE)
_MARKUP = re.compile(r"<[^<>\n]*>|^- ", re.MULTILINE)


async def slack_transcript(api: SlackApi, file: Json) -> str:
    """All that is said in a file, or "" unless Slack has all of it."""
    transcription = file.get("transcription") or {}
    if transcription.get("status") != "complete":
        return ""
    preview = transcription.get("preview") or {}
    if preview.get("content") and not preview.get("has_more"):
        return str(preview["content"]).strip()
    if not file.get("vtt"):
        return ""
    try:
        return vtt_text(decoded(await download(api, {"url_private": file["vtt"]}, MAX_VTT_BYTES)))
    except FileUnreadable:
        return ""


def vtt_text(vtt: str) -> str:
    """The words of a WebVTT file's cues, as one paragraph."""
    cues = "\n".join(_CUE.findall("\n".join(vtt.splitlines())))
    return " ".join(html.unescape(_MARKUP.sub("", cues)).split())
