"""What the bot can do and, for admins, the controls that change it."""

from grokdesk.features.admin.commands import APPROVAL_WORDS, describe
from grokdesk.features.admin.switches import Switch, set_switch, switches
from grokdesk.records import Button, Click, Json
from grokdesk.services import Services
from grokdesk.slack import blocks
from grokdesk.slack.home.panel import Viewer, header

MAX_CONTROLS = 28  # at two blocks each, and Slack takes 100 in all
HOW_TO_ASK = "Mention me in a channel, send me a direct message, or type `/grok` and a question."


async def abilities(services: Services, viewer: Viewer) -> list[Json]:
    page = [header("What I can do"), *blocks.sections(HOW_TO_ASK)]
    everything = switches(services)
    if not viewer.is_admin:
        lines = [f"• {describe(switch)}" for switch in everything if switch.enabled]
        return page + blocks.sections("\n".join(lines))
    for switch in everything[:MAX_CONTROLS]:
        page += [*blocks.sections(describe(switch))[:1], _controls(switch)]
    if (rest := len(everything) - MAX_CONTROLS) > 0:
        page += blocks.small_print(f"For {rest} more, use `/grok actions` and `/grok enable`.")
    return page


async def flip(services: Services, click: Click) -> str:
    # The value says which way, so that a second click or an old tab cannot flip it back.
    state, _, name = click.value.partition(" ")
    return await set_switch(services, click.user, name, "enabled", state == "on")


async def choose_approval(services: Services, choice: Click) -> str:
    mode, _, name = choice.value.partition(" ")
    return await set_switch(services, choice.user, name, "approval", mode)


def _controls(switch: Switch) -> Json:
    state = "off" if switch.enabled else "on"
    elements = [blocks.button(Button(f"Switch {state}", "switch", f"{state} {switch.name}"))]
    if switch.enabled and switch.approval:
        options = {
            mode: {"text": blocks.plain(words.capitalize()), "value": f"{mode} {switch.name}"}
            for mode, words in APPROVAL_WORDS.items()
        }
        elements.append(
            {
                "type": "static_select",
                "action_id": "approval_mode",
                "options": list(options.values()),
                "initial_option": options[switch.approval],
            }
        )
    return {"type": "actions", "elements": elements}
