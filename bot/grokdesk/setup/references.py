"""Checks the actions, playbooks, people and channels that features' keys refer to."""

from collections.abc import Iterator
from difflib import get_close_matches

from grokdesk.config import Manifest
from grokdesk.config.features import feature_requirements, is_feature_action
from grokdesk.config.manifest import matches_channel
from grokdesk.declare import Loaded
from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.policy import names_person
from grokdesk.records import PLAYBOOK
from grokdesk.setup.findings import Finding, skipped
from grokdesk.slack.probe import full_members, joined_channels


def check_called(manifest: Manifest, loaded: Loaded) -> Iterator[Finding]:
    own_tools = (channel.tools for channel in manifest.channels.values())
    tools = {*manifest.tools.rules(), *(name for each in own_tools for name in each)}
    for needs in feature_requirements(manifest):
        for key, names in needs.called_actions.items():
            for name in sorted(set(names) - tools):
                if name not in loaded.actions and not is_feature_action(name, manifest):
                    near = get_close_matches(name, list(loaded.actions), n=1)
                    fix = f"Did you mean {near[0]}?" if near else "Define it in actions/."
                    yield Finding("FAIL", key, f"There is no action called {name}. {fix}")
                elif not _is_on(manifest, name):
                    yield Finding("FAIL", key, f"{name} is off. Switch it on under `actions`.")
        for key, name in needs.playbooks.items():
            if not _is_on(manifest, PLAYBOOK + name):
                yield Finding("FAIL", key, f"No playbook called {name} is on under `playbooks`.")


async def check_in_slack(manifest: Manifest, bot_token: str, base_url: str) -> list[Finding]:
    needs = feature_requirements(manifest)
    members = [(key, name) for n in needs for key, names in n.members.items() for name in names]
    channels = [pair for each in needs for pair in each.channels.items()]
    if not (members or channels):
        return []
    try:
        people = await full_members(bot_token, base_url, with_groups=manifest.may_name_groups)
        joined = await joined_channels(bot_token, base_url)
    except (ChatRefused, ChatUnavailable) as error:
        return [skipped("people, channels", f"Slack's lists of them ({error})")]
    findings = [
        Finding("FAIL", key, f"No active, full member of the workspace matches {name}.")
        for key, name in members
        if not any(names_person(name, person) for person in people)
    ] + [
        Finding("FAIL", key, f"The bot is not in {name}. Check the spelling, or invite it there.")
        for key, name in channels
        if not any(matches_channel(name, channel) for channel in joined)
    ]
    return findings or [Finding("ok", "people, channels", "all that the manifest names are there")]


def _is_on(manifest: Manifest, name: str) -> bool:
    rule = manifest.rule_of(name)
    return rule is not None and rule.enabled
