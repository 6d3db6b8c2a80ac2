"""The base of actions that use the requester's own account at a server."""

from abc import abstractmethod

from grokdesk.agent.store.transcript import ThreadFlags
from grokdesk.declare import Action, Audience, Catalog


class PersonalAction(Action):
    """One instance serves everyone who has it, until it is bound to a person for a call."""

    personal = True

    @abstractmethod
    async def bound_to(self, user: str) -> Action:
        """This action for one person. Its `version` changes when they sign in again."""


def own_audience(user: str, dm: str) -> Audience:
    """Who may see what a person's account holds: they alone, in their direct messages."""
    return Audience(users=[user], channels=[dm])


def holds_own_data(flags: ThreadFlags, user: str, dm: str) -> bool:
    own = own_audience(user, dm).model_dump()
    return any(own in fetch.audiences for fetch in flags.fetches)


async def action_for(catalog: Catalog, name: str, user: str) -> Action | None:
    """The action that a person's call means.

    A tool of a server that they have yet to connect stands for connecting it.
    """
    action = await catalog.find(name, user)
    if action is None:
        theirs = (await catalog.of(user)).values()
        ways_in = (each for each in theirs if each.personal and each.needs_no_rule)
        fitting = (each for each in ways_in if name.startswith(f"{each.server}_"))
        action = max(fitting, key=lambda each: len(each.server), default=None)
    return await action.bound_to(user) if isinstance(action, PersonalAction) else action
