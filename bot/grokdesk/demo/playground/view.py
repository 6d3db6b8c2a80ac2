"""All that one person's page shows, read from the Slack stand-in and the trace."""

from dataclasses import asdict
from typing import Any
from xml.sax.saxutils import escape

from grokdesk.demo.playground import text
from grokdesk.demo.playground.studio import Studio
from grokdesk.demo.stories import STORIES
from grokdesk.demo.story import Approve, Ask, FallDue
from grokdesk.features.admin.switches import list_switches
from grokdesk.records import Json
from grokdesk.testing.slack import Conversation, Message

ASKS = [ask for story in STORIES for ask in story.asks]


def view(studio: Studio, role: str) -> Json:
    slack, me = studio.slack, studio.people[role]
    mine = [each for each in slack.conversations.values() if me.id in each.members]
    home = slack.homes.get(me.id)
    return {
        "role": role,
        "scripted": studio.scripted,
        "model": studio.manifest.current.model.name,
        "folder": str(studio.folder),
        "problems": studio.problems,
        "people": {role: person.user.name.title() for role, person in studio.people.items()},
        "names": {f"@{user.id}": user.name.title() for user in slack.users.values()}
        | {f"#{each.id}": each.name for each in slack.conversations.values()},
        "conversations": [_conversation(studio, each, me.whispers) for each in mine],
        "home": home and _parsed_blocks(home.blocks),
        "modal": _parsed_blocks(slack.modals.get(me.id)),
        "stories": [{"title": story.title, **_suggestion(story.asks[0])} for story in STORIES],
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
        "rounds": [asdict(each) for each in studio.trace.rounds],
    }


def _conversation(studio: Studio, conversation: Conversation, whispers: list[Message]) -> Json:
    private = [message for message in whispers if message.conversation == conversation.id]
    messages = sorted([*conversation.messages, *private], key=lambda message: message.ts)
    return {
        "id": conversation.id,
        "name": "Grok" if conversation.partner else f"#{conversation.name}",
        "dm": bool(conversation.partner),
        "messages": [
            _message(message)
            | {"working": studio.slack.status(conversation, message.ts) == "processing"}
            | _next_step(conversation.thread(message.ts))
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
        "private": bool(message.seen_only_by),
        "streaming": message.streaming,
        "tasks": [asdict(task) for task in message.tasks.values()],
        "blocks": _parsed_blocks(message.blocks or (words if message.raw_text else [])),
        "files": [{key: file[key] for key in ("id", "name", "size")} for file in files],
    }


def _next_step(thread: list[Message]) -> Json:
    """What comes next, if the thread is one of the stories."""
    said = [message.raw_text for message in thread if not message.is_bot]
    undecided = any("Approve" in message.buttons for message in thread)
    for story in STORIES:
        rest = [ask for ask in story.asks if not any(s.endswith(escape(ask.text)) for s in said)]
        if story.asks[0] not in rest:
            before = story.steps[: story.steps.index(rest[0])] if rest else story.steps
            if undecided and Approve() in before:
                break
            scheduled = any(isinstance(step, FallDue) for step in story.steps)
            return {"next": _suggestion(rest[0]) if rest else None, "scheduled": scheduled}
    return {}


def _suggestion(ask: Ask) -> Json:
    return {"id": ASKS.index(ask), "text": ask.text, "files": list(ask.files)}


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
