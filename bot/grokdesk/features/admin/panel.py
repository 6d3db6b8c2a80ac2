"""The App Home panel that lists what the bot can do, with controls for admins."""

from grokdesk.features.admin.switches import (
    APPROVAL_WORDS,
    Switch,
    Switches,
    abilities,
    by_server,
    server_lines,
)
from grokdesk.records import Button, Click, Json
from grokdesk.slack import blocks
from grokdesk.slack.home import Viewer, header

MAX_CONTROLS = 28  # at two blocks each, and Slack takes 100 in all
HOW_TO_ASK = "Mention me in a channel, send me a direct message, or type `/grok` and a question."


class SwitchPanel:
    def __init__(self, switches: Switches) -> None:
        self._switches = switches

    async def render(self, viewer: Viewer) -> list[Json]:
        page = [header("What I can do"), *blocks.sections(HOW_TO_ASK)]
        switches = self._switches.all()
        if not viewer.is_admin:
            return page + blocks.sections("\n".join(abilities(switches)))
        switches, servers = by_server(switches)
        page += blocks.sections("\n".join(server_lines(servers))) if servers else []
        for switch in switches[:MAX_CONTROLS]:
            page += [*blocks.sections(switch.mrkdwn)[:1], _controls(switch)]
        if (rest := len(switches) - MAX_CONTROLS) > 0:
            page += blocks.small_print(f"For {rest} more, use `/grok actions` and `/grok enable`.")
        return page

    async def on_switch(self, click: Click) -> str:
        # The value says which way, so that a second click or an old tab cannot flip it back.
        state, _, name = click.value.partition(" ")
        return await self._switches.set(click.user, name, "enabled", state == "on")

    async def on_approval_mode(self, click: Click) -> str:
        mode, _, name = click.value.partition(" ")
        return await self._switches.set(click.user, name, "approval", mode)


def _controls(switch: Switch) -> Json:
    state = "off" if switch.enabled else "on"
    elements = [blocks.button(Button(f"Switch {state}", "switch", f"{state} {switch.name}"))]
    if switch.enabled and switch.approval and switch.has_menu:
        options = {
            mode: {"text": blocks.plain(words.capitalize()), "value": f"{mode} {switch.name}"}
            for mode, words in APPROVAL_WORDS.items()
            if not (mode == "none" and switch.always_asks)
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
