"""The person in the demo. A story or the keyboard says what they do."""

import re
from xml.sax.saxutils import escape

from grokdesk.demo.company import ALERTS, fire_alert, wait_until_indexed
from grokdesk.demo.desk import Desk
from grokdesk.demo.screen import Screen
from grokdesk.demo.story import DANA, Alert, Approve, Ask, FallDue, Restart, SignIn, Story
from grokdesk.features.schedules.store import Schedules
from grokdesk.testing import Office, Thread

LINK = re.compile(r"http://[\d.:]+/accounts/connect/[\w-]+")
CODE = re.compile(r'id="code">([^<]+)')


class Visitor:
    def __init__(self, office: Office, screen: Screen, desk: Desk) -> None:
        self.screen = screen
        self.thread: Thread | None = None
        self._office = office
        self._desk = desk.server
        self._person = office.user("dana", display_name="Dana", id=DANA, admin=True)
        office.slack.conversations[ALERTS].members.add(DANA)
        self._finance = office.user("fay", display_name="Fay")
        office.general.members.remove(self._finance.id)
        office.slack.add_group("finance", [self._finance.user])

    async def play(self, story: Story) -> None:
        self.thread = None
        self.screen.narrate(story.title)
        if story.lacks:
            self.screen.narrate(story.lacks)
            return
        if story.history:
            self.screen.draw_history({thread.channel for thread in story.history})
            await wait_until_indexed(self._office)
            self.screen.narrate("Months later:")
        for step in story.steps:
            match step:
                case Alert(text):
                    await self.alert(text)
                case Ask(text) if text.startswith("/grok "):
                    self.screen.narrate(f"Dana types {text}")
                    await self.run(text.removeprefix("/grok"))
                case Ask(text, files=files):
                    await self.say(text, files)
                case Approve(by_finance=True):
                    await self._approve_as_finance()
                case Approve():
                    await self.click("Approve")
                case SignIn():
                    await self._sign_in()
                case FallDue():
                    await self._skip_to_next_run()
                case Restart():
                    await self._office.restart()
                    self.screen.narrate("The bot was stopped and started again.")

    async def say(self, text: str, files: dict[str, bytes] | None = None) -> None:
        """Mention the bot in the current thread, or begin one."""
        requests = self._office.model.requests
        before = len(requests)
        text = escape(text if "@grok" in text.casefold() else f"@Grok {text}")
        self.thread = await self.screen.watch(self._person.says(text, to=self.thread, files=files))
        if requests[before:] and (chain := requests[before].previous_response_id):
            first = requests[before]
            self.screen.narrate(
                f"The xAI stand-in saw the same chain continue, from response {chain[:8]}.\n"
                f"Messages already stored: {len(first.earlier)}; sent now: {len(first.messages)}."
            )

    async def alert(self, text: str) -> None:
        """Have the monitoring app post, and move to that thread."""
        self.thread = await fire_alert(self._office.slack, text)
        await self.screen.watch(self._office.settled())

    async def click(self, button: str) -> None:
        """Click a button on each card that is open in the current thread."""
        cards = self.thread.cards if self.thread else []
        if not cards:
            self.screen.narrate(f"This thread has no card on which to click {button}.")
        for card in cards:
            self.screen.narrate(f"Dana clicks {button}.")
            await self.screen.watch(self._person.clicks(button, on=card))

    async def run(self, command: str) -> None:
        """Type a `/grok` command, and move to the thread that it opens, if it opens one."""
        dm = self._person.dm
        before = set(dm.by_ts)
        await self.screen.watch(self._person.runs(escape(command)))
        for message in dm.messages:
            if message.ts not in before and not message.thread:
                self.thread = Thread(dm, message.ts)

    async def _sign_in(self) -> None:
        dm = self._person.dm
        links = LINK.findall(" ".join(str(message.blocks) for message in dm.messages))
        if not (links and self._desk):
            self.screen.narrate("Dana has no link by which to sign in.")
            return
        page = await self._desk.sign_in(links[-1], "dana")
        if code := CODE.search(page.text):
            self.screen.narrate(f"Dana signs in at the desk. The next page shows her {code[1]}.")
            await self.screen.watch(self._person.says(code[1], to=dm))

    async def _approve_as_finance(self) -> None:
        for card in self._finance.dm.messages:
            if "Approve" in card.buttons:
                self.screen.narrate("Fay, of finance, approves it in her direct messages.")
                await self.screen.watch(self._finance.clicks("Approve", on=card))

    async def _skip_to_next_run(self) -> None:
        schedules = await Schedules(self._office.bot.services.db).listed(self._person.id)
        if times := [schedule.next_at for schedule in schedules if schedule.next_at]:
            self.screen.narrate("The demo moves its clock on to the next run.")
            await self.screen.watch(self._office.travel_to(min(times)))
