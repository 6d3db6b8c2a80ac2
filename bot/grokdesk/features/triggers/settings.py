"""The manifest's keys for triggers."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from grokdesk.config import Manifest, Name, Requirements, Section
from grokdesk.config.manifest import USER_ID, Label
from grokdesk.features.triggers.patterns import check_pattern

RUNS_PER_HOUR = 20
USD_PER_DAY = 5.0
MAX_ROUNDS_WITH_APPS = 5
GROUP_MINUTES = 15

Senders = Literal["apps", "people", "anyone"]
Pattern = Annotated[str, AfterValidator(check_pattern)]


def emoji_name(emoji: str) -> str:
    """An emoji's name, without its colons or skin tone."""
    return emoji.strip(":").partition("::")[0].lower()


def _user_id(owner: str) -> str:
    if not USER_ID.fullmatch(owner) and "${" not in owner:
        raise ValueError("give a member id, such as U012AB3CD (Copy member ID, in their profile)")
    return owner


class OnMessage(Section):
    """A new message at the top level of a channel. The answer goes in its thread."""

    channel: Name
    """The channel, by id or name. The bot must be in it."""
    senders: Senders = Field(default="anyone", alias="from")
    """Whose messages count. A person's runs with their rights, and an app's with the owner's."""
    matches: Pattern = ""
    """A regular expression to find in all that the message shows. `(?i)` ignores case."""


class OnReaction(Section):
    """The first reaction to a message with an emoji. It runs with the reactor's rights."""

    emoji: Annotated[str, Field(pattern=r"^:?[^\s:]+(::skin-tone-\d)?:?$")]
    """The emoji's name, such as `ticket`. Every skin tone counts."""
    channel: Name | None = None
    """Only in this channel, by id or name. Absent means every channel that the bot is in."""


class OnWebhook(Section):
    """`POST /hooks/<name>`. The answer is a new message, with a thread of its own."""

    secret: Name = Field(repr=False)
    """The bearer token, or the key of GitHub's signature. Write it as `${NAME}`."""
    channel: Name
    """Where the answer goes, by id or name."""


class On(Section):
    """What sets a trigger off. Give exactly one."""

    message: OnMessage | None = None
    """A message in a channel."""
    reaction: OnReaction | None = None
    """A reaction to a message."""
    webhook: OnWebhook | None = None
    """An HTTP request."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(each is not None for each in (self.message, self.reaction, self.webhook)) != 1:
            raise ValueError("give exactly one of message, reaction and webhook")
        return self

    @property
    def channel(self) -> str:
        source = self.message or self.reaction or self.webhook
        return (source and source.channel) or ""


class TriggerEntry(Section):
    """Work that starts without a question."""

    enabled: bool
    """Whether it runs."""
    owner: Annotated[str, AfterValidator(_user_id)]
    """The member id of its owner. What an app or a webhook sets off runs as them."""
    task: str = Field(pattern=r"\S")
    """What the model is to do."""
    on: On
    """What sets it off."""
    actions: list[Name] = Field(default_factory=list)
    """The only actions that its runs may call. Each one's own rule still applies."""
    approvers: list[Name] = Field(default_factory=list)
    """People and user groups who may approve in the owner's place, if an app set the run off."""
    playbook: Name | None = None
    """A playbook that its runs follow."""
    runs_per_hour: int = Field(default=RUNS_PER_HOUR, ge=1)
    """The most runs that it starts in an hour. A burst gets a quarter of them, or 5, a minute."""
    group_minutes: int = Field(default=GROUP_MINUTES, ge=0, le=10_080)
    """For how long after a run to skip alerts that differ only in figures, times and random ids."""
    max_rounds_with_apps: int = Field(default=MAX_ROUNDS_WITH_APPS, ge=1)
    """How often in a row an app may post within 30 s of an answer, before a check for a loop."""
    usd_per_day: float = Field(default=USD_PER_DAY, gt=0)
    """The most that its runs may cost in a day."""


class TriggerSettings(Manifest):
    triggers: dict[Label, TriggerEntry] = Field(default_factory=dict)
    """Work that a message, a reaction or a webhook sets off, by name."""

    def named_people(self) -> list[str]:
        approvers = (name for each in self.triggers.values() for name in each.approvers)
        return [*super().named_people(), *approvers]


def requirements(manifest: Manifest) -> Requirements:
    triggers = TriggerSettings.of(manifest).triggers
    by_key = {f"triggers.{name}": each for name, each in triggers.items() if each.enabled}
    entries = by_key.values()
    creating = manifest.actions.get("create_trigger")
    hears_reactions = (creating and creating.enabled) or any(each.on.reaction for each in entries)
    return Requirements(
        scopes=["reactions:read"] if hears_reactions else [],
        events=["reaction_added"] if hears_reactions else [],
        actions=["create_trigger"],
        called_actions={f"{key}.actions": each.actions for key, each in by_key.items()},
        playbooks={
            f"{key}.playbook": each.playbook for key, each in by_key.items() if each.playbook
        },
        members={key: [each.owner, *each.approvers] for key, each in by_key.items()},
        channels={f"{key}.on": each.on.channel for key, each in by_key.items() if each.on.channel},
        port_needed_by="A webhook trigger" if any(each.on.webhook for each in entries) else "",
    )
