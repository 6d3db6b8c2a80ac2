"""Checks that each rule which names approvers names somebody who can approve."""

from collections.abc import Iterator

from grokdesk.config import Manifest
from grokdesk.config.manifest import NamedApprovers
from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.policy import names_person
from grokdesk.records import Person
from grokdesk.setup.findings import Finding, skipped
from grokdesk.slack.probe import full_members


async def check_approvers(manifest: Manifest, bot_token: str, base_url: str) -> list[Finding]:
    settings = {
        f"actions.{name}.{key}": named
        for name, rule in manifest.actions.items()
        for key, named in rule.named_approvers().items()
        if rule.enabled
    }
    if not settings:
        return []
    try:
        people = await full_members(bot_token, base_url, with_groups=manifest.may_name_groups)
    except (ChatRefused, ChatUnavailable) as error:
        return [skipped("approvers", f"Slack's lists of people and groups ({error})")]
    findings = [each for key, named in settings.items() for each in _faults(key, named, people)]
    return findings or [Finding("ok", "approvers", "each rule names someone who can approve")]


def _faults(key: str, named: NamedApprovers, people: list[Person]) -> Iterator[Finding]:
    found = {entry: {p for p in people if names_person(entry, p)} for entry in named.by}
    able = {person for each in found.values() for person in each}
    if empty := [entry for entry, each in found.items() if not each]:
        cause = f"No active, full member of the workspace matches {' or '.join(empty)}."
        if able:
            yield Finding("warn", key, f"{cause} Check the spelling.")
        else:
            fix = "Name a person, or a group that has members."
            yield Finding(
                "FAIL", key, f"Nobody can approve, so its calls are refused. {cause} {fix}"
            )
    if len(able) == 1 and not named.self:
        text = f"Only {able.pop().name} can approve, so their own calls are refused."
        yield Finding("warn", key, f"{text} Name a second person.")
