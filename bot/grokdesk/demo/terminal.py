"""The demo in a terminal: the stories, and then the keyboard."""

from rich.console import Console

from grokdesk.config import Environment
from grokdesk.demo.desk import open_desk
from grokdesk.demo.keyboard import take_over
from grokdesk.demo.screen import Screen
from grokdesk.demo.stage import stage
from grokdesk.demo.stories import STORIES
from grokdesk.demo.visitor import Visitor

MAX_WIDTH = 100
INTRODUCTION = "Grokdesk demo: the real bot, in a stand-in for Slack on this machine."
SCRIPTED = (
    "The model is scripted: its results and sources are invented.\n"
    "Set XAI_API_KEY to use real Grok."
)
REAL = "XAI_API_KEY is set, so the model is real Grok, at {}. Its requests are billed to that key."
OWN_SERVER = "The model is the server at XAI_BASE_URL."


def about_the_model(environment: Environment) -> str:
    if not environment.xai_api_key:
        return SCRIPTED
    return REAL.format(environment.xai_api_host) if environment.key_is_xais else OWN_SERVER


async def show(environment: Environment, *, interactive: bool) -> None:
    console = Console()
    console.width = min(console.width, MAX_WIDTH)
    model = about_the_model(environment)
    async with open_desk() as desk, stage(environment, desk) as office:
        visitor = Visitor(office, Screen(console, office.slack), desk)
        visitor.screen.narrate(f"{INTRODUCTION}\n{model}")
        for story in STORIES:
            await visitor.play(story)
        if interactive:
            await take_over(visitor)
