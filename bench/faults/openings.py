"""How each kind of scenario begins: a mention, an alert, a reaction, a webhook or `/grok run`."""

import asyncio
import random
import re
from contextlib import suppress
from dataclasses import dataclass

import aiohttp

from bench.faults.fleet import Fleet
from bench.faults.manifest import SECRET, add_playbook, add_trigger
from bench.faults.traffic import Scenario
from grokdesk.testing.colleague import Colleague, Thread
from grokdesk.testing.office import Office
from grokdesk.testing.slack import Message

# So that every occasion that is not a copy of another must run.
UNLIMITED = {"runs_per_hour": 1_000_000, "group_minutes": 0, "usd_per_day": 1e6}
UNLIMITED |= {"max_rounds_with_apps": 1_000_000}


@dataclass(frozen=True, repr=False)
class Traces(Thread):
    """Every thread that the bot has begun for a scenario, so that a second one is seen too."""

    number: int

    @property
    def messages(self) -> list[Message]:
        mark = re.compile(rf"scenario {self.number}\b|e{self.number}a\d+w")
        roots = (each for each in self.conversation.messages if not each.thread)
        ours = [root for root in roots if mark.search(root.text)]
        return [message for root in ours for message in self.conversation.thread(root.ts)]


class Openings:
    def __init__(self, office: Office, fleet: Fleet, people: list[Colleague]) -> None:
        """Add the channels, the triggers and the playbook. The bot has not started yet."""
        self._slack, self._fleet, self._people = office.slack, fleet, people
        self._owner = people[0]
        members = [person.user for person in people]
        self._channels = {
            kind: self._slack.add_channel(f"{kind}s", members=members)
            for kind in ("alert", "reaction", "webhook")
        }
        sources = {
            "alert": {"message": {"channel": "#alerts", "from": "apps", "matches": "FIRING"}},
            "reaction": {"reaction": {"emoji": "ticket"}},
            "webhook": {"webhook": {"secret": "${HOOK_SECRET}", "channel": "#webhooks"}},
        }
        actions = ["append_entry", "append_unasked"]
        for name, on in sources.items():
            add_trigger(office, name, self._owner, on, actions=actions, **UNLIMITED)
        add_playbook(office, "ledger")

    async def begin(self, scenario: Scenario, person: Colleague, rng: random.Random) -> Colleague:
        """Set the scenario off and give it its thread. Returns who may decide its card."""
        slack, text = self._slack, f"scenario {scenario.number}"
        channel = self._channels.get(scenario.kind, person.home)
        match scenario.kind:
            case "alert":
                alert = await slack.app_says(
                    "monitor", channel, attachments=[{"text": f"FIRING {text}"}]
                )
                scenario.thread = Thread(channel, alert.ts)
                return self._owner
            case "reaction":
                message = await slack.say(rng.choice(self._people).user, channel, text)
                await slack.react(person.user, message, "ticket")
                others = rng.sample(self._people, rng.randrange(3))
                await asyncio.gather(*(slack.react(o.user, message, "ticket") for o in others))
                scenario.thread = Thread(channel, message.ts)
            case "webhook":
                copies = rng.choice([1, 1, 2, 3])
                await asyncio.gather(*(self._post_until_accepted(text, rng) for _ in range(copies)))
                scenario.thread = Traces(channel, "", scenario.number)
            case "playbook":
                await slack.command(person.user, channel, f"run ledger {text}")
                scenario.thread = Traces(person.dm, "", scenario.number)
            case _:
                scenario.thread = await person.says(f"@Grok {text}", scenario.thread, wait=False)
        return person

    async def _post_until_accepted(self, text: str, rng: random.Random) -> None:
        await asyncio.sleep(rng.uniform(0, 0.3))
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(3)) as http:
            while True:
                if ports := self._fleet.ports:
                    with suppress(aiohttp.ClientError, TimeoutError):
                        if await post_hook(http, rng.choice(ports), "webhook", text) == 202:
                            return
                await asyncio.sleep(0.1)


async def post_hook(http: aiohttp.ClientSession, port: int, name: str, text: str) -> int:
    """Send a webhook whose text is also its idempotency key, and return the status."""
    headers = {"Authorization": f"Bearer {SECRET}", "Idempotency-Key": text}
    url = f"http://127.0.0.1:{port}/hooks/{name}"
    async with http.post(url, json={"failed": text}, headers=headers) as response:
        return response.status
