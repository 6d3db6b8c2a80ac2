"""The manifest's `knowledge` key: what is indexed, and who may search it."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import Field, field_validator

from grokdesk.config import Extra, Manifest, Name, Requirements, Section
from grokdesk.config.manifest import matches_channel
from grokdesk.features.knowledge.documents.folder import folder_problem
from grokdesk.features.knowledge.semantic.worker import has_libraries, load_problem
from grokdesk.records import Channel

ACTION = "search_knowledge"
NO_EXTRA = "the semantic extra is not installed."
DAY_SECONDS = 86_400
SCOPES = ("channels:history", "channels:read", "groups:history", "groups:read", "users:read")
EVENTS = (
    *("message.channels", "message.groups", "member_joined_channel", "member_left_channel"),
    *(f"{kind}_{verb}" for kind in ("channel", "group") for verb in ("deleted", "left", "rename")),
)

# It leads each passage's id, `source/relative/path`, so it has no slash or colon.
# The length is not in the pattern, where a counted \w compiles to megabytes.
SourceName = Annotated[str, Field(pattern=r"^\w[\w .-]*$", max_length=64)]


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

    path: Name = Field(pattern=r"^[^\x00]*$")
    """The folder. A relative path starts at the manifest's folder."""
    base_url: str | None = None
    """Where people open the documents. A file's link is this, then its path in the folder."""
    private: bool = True
    """Whether its documents are internal data."""
    users: list[Name] | None = None
    """Only for these people, by id, name or user group. Absent means everyone; empty, nobody."""
    channels: list[Name] | None = None
    """Only in these channels, by id or name. Absent means everywhere; empty means nowhere."""

    @field_validator("base_url")
    @classmethod
    def _is_web_address(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"https?://[^\s<>|]+", url):
            raise ValueError(
                "give an address such as https://wiki.example.com/, with %20 for a space"
            )
        return url

    def folder(self, manifest_path: Path) -> Path:
        path = Path(self.path)
        return path.expanduser() if path.parts[:1] == ("~",) else manifest_path.parent / path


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
    settings = knowledge_settings(manifest)

    def folder_faults(manifest_path: Path) -> list[str]:
        return [
            f"The folder {fault}. Mount it, or correct knowledge.sources.{name}.path."
            for name, source in settings.sources.items()
            if (fault := folder_problem(source.folder(manifest_path)))
        ]

    def model_faults(manifest_path: Path) -> list[str]:
        problem = load_problem(model, manifest_path.parent) if has_libraries() else NO_EXTRA
        return [f"{model} cannot be used, so keywords answer alone: {problem}"] if problem else []

    model = settings.embedding_model or ""
    checks = {"knowledge.sources": folder_faults} if settings.sources else {}
    if model:
        checks["knowledge.embedding_model"] = model_faults
    semantic = Extra("semantic", "onnxruntime", "knowledge.embedding_model")
    return Requirements(
        scopes=SCOPES if settings.slack.enabled else (),
        events=EVENTS if settings.slack.enabled else (),
        extras=[semantic] if settings.embedding_model else [],
        checks=checks,
        actions=[ACTION],
    )
