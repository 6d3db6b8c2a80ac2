"""The manifest's key for recordings: `voice`."""

from pydantic import Field

from grokdesk.config import Manifest, Section


class Voice(Section):
    """The settings of speech to text."""

    max_minutes: float = Field(default=30, ge=0)
    """The longest recording to send to xAI. With 0, only Slack's transcripts are used."""


class VoiceSettings(Manifest):
    listed_after = "limits"

    voice: Voice = Voice()
    """How recordings are heard."""
