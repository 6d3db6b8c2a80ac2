"""All that one person's page shows, read from the Slack stand-in and the trace."""

from dataclasses import asdict
from typing import Any
from xml.sax.saxutils import escape

from grokdesk.demo.playground import text
from grokdesk.demo.playground.studio import Studio
from grokdesk.demo.playground.trace import Round
from grokdesk.demo.stories import ALL_STORIES, GUEST_STORIES, MEMBER_STORIES, table
from grokdesk.demo.story import Alert, Approve, Ask, FallDue, Spoken, Story
from grokdesk.features.accounts.resuming import MOVED, SENT_LINK
from grokdesk.features.admin.switches import list_switches
from grokdesk.records import Json, ThreadRef
from grokdesk.testing import Colleague
from grokdesk.testing.slack import Conversation, Message

ASKS = [ask for story in ALL_STORIES for ask in story.asks]
GOES_ON_IN_DM = tuple(notice.partition("{}")[2] for notice in (SENT_LINK, MOVED))

PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def view(studio: Studio, role: str) -> Json:
    slack, me = studio.slack, studio.people[role]
    mine = [each for each in slack.conversations.values() if me.id in each.members]
    home = slack.homes.get(me.id)
    stories = GUEST_STORIES if me.user.guest else MEMBER_STORIES
    faults = [f"The scripted model failed. {fault}" for fault in studio.office.model.problems[-1:]]
    return {
        "role": role,
        "scripted": studio.scripted,
        "model": studio.manifest.current.model.name,
        "folder": str(studio.folder),
        "problems": [*studio.problems, *faults],
        "zone": me.user.tz,
        "seconds_ahead": studio.office.seconds_ahead,
        "people": {role: _person(person) for role, person in studio.people.items()},
        "names": {f"@{user.id}": user.name.title() for user in slack.users.values()}
        | {f"@{group.id}": group.handle for group in slack.groups.values()}
        | {f"#{each.id}": each.name for each in slack.conversations.values()},
        "conversations": [_conversation(studio, each, me) for each in mine],
        "home": home and _parsed_blocks(home.blocks),
        "modal": _parsed_blocks(slack.modals.get(me.id)),
        "stories": [{"title": _title(story), **_suggestion(story.asks[0])} for story in stories],
        "actions": [
            {
                "on": switch.enabled,
                **asdict(studio.office.bot.services.actions[switch.name].function),
            }
            for switch in list_switches(
                studio.office.bot.services.manifest_file.current, studio.office.bot.services.actions
            )
            if switch.section == "actions"
        ],
        "rounds": [asdict(each) for each in studio.trace.rounds if _may_see(me, mine, each)],
    }


def holds_table(thread: list[Message]) -> bool:
    shared = (file for each in thread if not each.is_bot for file in each.extra.get("files", ()))
    return any(table.is_table(file["name"]) for file in shared)


def _title(story: Story) -> str:
    return f"{story.title} · needs the {story.extra} extra" if story.lacks else story.title


def _person(person: Colleague) -> Json:
    waiting = sum("Approve" in message.buttons for message in person.dm.messages)
    return {"name": person.user.name.title(), "waiting": waiting, "dm": person.dm.id}


def _may_see(me: Colleague, mine: list[Conversation], round: Round) -> bool:
    """A person sees their own rounds, and a member also those of the threads they can read."""
    if round.user == me.id:
        return True
    if me.user.guest or not round.place:
        return False
    place = ThreadRef.parse(round.place)
    return not place.is_hidden and any(each.id == place.channel for each in mine)


def _conversation(studio: Studio, conversation: Conversation, me: Colleague) -> Json:
    private = [message for message in me.whispers if message.conversation == conversation.id]
    messages = sorted([*conversation.messages, *private], key=lambda message: message.ts)
    return {
        "id": conversation.id,
        "name": "Grok" if conversation.partner else f"#{conversation.name}",
        "dm": bool(conversation.partner),
        "messages": [
            _message(message)
            | {"time": studio.time_of(message.ts)}
            | {"title": studio.slack.titles.get((conversation.id, message.ts))}
            | {"working": studio.slack.status(conversation, message.ts) == "processing"}
            | ({} if me.user.guest else _next_step(conversation.thread(message.ts)))
            for message in messages
        ],
    }


def _message(message: Message) -> Json:
    words = [{"type": "section", "text": {"type": "mrkdwn", "text": message.raw_text}}]
    files = [*(file.to_json() for file in message.files), *message.extra.get("files", ())]
    return {
        "ts": message.ts,
        "thread": message.thread,
        "user": message.user,
        "bot": message.is_bot,
        "app": "bot_id" in message.extra,
        "private": bool(message.seen_only_by),
        "waiting": bool({"Approve", "Withdraw"} & set(message.buttons)),
        "reactions": sorted(message.reactions),
        "streaming": message.streaming,
        "tasks": [asdict(task) for task in message.tasks.values()],
        "blocks": _parsed_blocks(message.blocks or (words if message.raw_text else [])),
        "files": [_file(file) for file in files],
    }


def _next_step(thread: list[Message]) -> Json:
    """What comes next, if the thread is one of the stories."""
    if thread and any(words in thread[-1].text for words in GOES_ON_IN_DM):
        return {"in_dm": True}
    said = [message.raw_text for message in thread if not message.is_bot]
    undecided = any("Approve" in message.buttons for message in thread)
    for story in MEMBER_STORIES:
        rest = [ask for ask in story.asks if not any(s.endswith(escape(ask.text)) for s in said)]
        if story.asks[0] not in rest:
            before = story.steps[: story.steps.index(rest[0])] if rest else story.steps
            if undecided and Approve() in before:
                break
            scheduled = any(isinstance(step, FallDue) for step in story.steps)
            return {"next": _suggestion(rest[0]) if rest else None, "scheduled": scheduled}
    if holds_table(thread) and not undecided and not any(each.files for each in thread):
        return {"next": _suggestion(table.STORY.asks[0])}
    return {}


def _suggestion(ask: Ask) -> Json:
    label = "Fire an alert in #alerts" if isinstance(ask, Alert) else ask.text
    if isinstance(ask, Spoken):
        label = f"Say aloud: “{ask.text}”"
    return {"id": ASKS.index(ask), "text": label, "files": list(ask.files)}


def _parsed_blocks(value: Any) -> Any:
    """Block Kit, with each formatted text parsed into `nodes`."""
    match value:
        case {"type": "markdown", "text": str(source)}:
            return {"type": "markdown", "nodes": text.markdown(source)}
        case {"type": "mrkdwn", "text": str(source)}:
            return {"type": "mrkdwn", "nodes": text.mrkdwn(source)}
        case dict():
            return {key: _parsed_blocks(inner) for key, inner in value.items()}
        case list():
            return [_parsed_blocks(inner) for inner in value]
    return value


def _file(file: Json) -> Json:
    shown = {key: file.get(key) for key in ("id", "name", "size", "alt_txt")}
    transcript = file.get("transcription", {}).get("preview", {}).get("content")
    return shown | {"is_picture": file.get("mimetype") in PICTURE_TYPES, "transcript": transcript}
