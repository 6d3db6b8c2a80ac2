"""The manifest's `knowledge` key: what is indexed, and who may search it."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from grokdesk.config import Extra, Manifest, Name, Requirements, Section
from grokdesk.config.manifest import matches_channel
from grokdesk.records import Channel

ACTION = "search_knowledge"
DAY_SECONDS = 86_400

# It leads each passage's id, `source/relative/path`, so it has no slash or colon.
SourceName = Annotated[str, Field(pattern=r"^\w[\w .-]{0,63}$")]


class SlackKnowledge(Section):
    """Which of Slack's messages are indexed. Direct messages never are."""

    enabled: bool = False
    """Whether the channels that the bot has been invited to are indexed."""
    exclude: list[Name] = Field(default_factory=list)
    """Channels that are left out, by id or name."""
    max_age_days: int | None = Field(default=None, ge=1, le=36_500)
    """Days after which a message leaves the index. Null keeps it."""

    def excludes(self, channel: Channel) -> bool:
        return any(matches_channel(entry, channel) for entry in self.exclude)

    def oldest(self, now: float) -> float:
        """The time of the oldest message that may be indexed."""
        return now - self.max_age_days * DAY_SECONDS if self.max_age_days else 0


class Source(Section):
    """A folder of documents."""

    path: Name
    """The folder. A relative path starts at the manifest's folder."""
    base_url: str | None = Field(default=None, pattern=r"^https?://[^\s<>|]+$")
    """Where people open the documents. A file's link is this, then its path in the folder."""
    private: bool = True
    """Whether its documents are internal data."""
    users: list[Name] | None = None
    """Only for these people, by id, name or user group. Absent means everyone; empty, nobody."""
    channels: list[Name] | None = None
    """Only in these channels, by id or name. Absent means everywhere; empty means nowhere."""

    def folder(self, manifest_path: Path) -> Path:
        return manifest_path.parent / Path(self.path).expanduser()


class Knowledge(Section):
    """What `search_knowledge` searches."""

    slack: SlackKnowledge = SlackKnowledge()
    """Slack's channels."""
    sources: dict[SourceName, Source] = Field(default_factory=dict)
    """Folders of documents, by name."""
    embedding_model: Name | None = None
    """A local model that adds search by meaning. It needs the semantic extra. Null means none."""

    @property
    def is_on(self) -> bool:
        return self.slack.enabled or bool(self.sources)


class KnowledgeSettings(Manifest):
    listed_after = "channels"

    knowledge: Knowledge = Knowledge()
    """What the bot indexes and searches. Absent means nothing."""

    def named_people(self) -> list[str]:
        own = (user for source in self.knowledge.sources.values() for user in source.users or ())
        return [*super().named_people(), *own]


def knowledge_settings(manifest: Manifest) -> Knowledge:
    return KnowledgeSettings.of(manifest).knowledge


def requirements(manifest: Manifest) -> Requirements:
    semantic = Extra("semantic", "onnxruntime", "knowledge.embedding_model")
    return Requirements(
        extras=[semantic] if knowledge_settings(manifest).embedding_model else [],
        actions=[ACTION],
    )
