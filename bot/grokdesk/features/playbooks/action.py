"""`open_playbook`, whose description lists the playbooks that the asker may use."""

from grokdesk.agent.access import Access
from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.threads import Fetch, Provenance
from grokdesk.db.database import Database
from grokdesk.declare import Context, Offer
from grokdesk.declare.actions import PythonAction
from grokdesk.features.playbooks.library import Library
from grokdesk.records import MEMBERS_ONLY, PLAYBOOK


class OpenPlaybook(PythonAction):
    needs_no_rule = True

    def __init__(self, db: Database, access: Access, library: Library) -> None:
        super().__init__(self.open_playbook, read_only=True, private=False, describe=self._list)
        self._db = db
        self._access = access
        self._library = library

    async def open_playbook(self, ctx: Context, name: str, file: str = "") -> str:
        """Read the team's own instructions for a task. If one below fits, open it first.

        Args:
            name: The playbook's name.
            file: Leave it out at first. Then, the path of one of the files that the playbook lists.
        """
        call = await Calls(self._db).require(ctx.idempotency_key)
        context = await self._access.context(call.turn_request)
        if file:
            text = await self._library.read_file(name, file, context)
        else:
            text = (await self._library.open(name, context)).text
        # A call's first record is kept, so the playbook's own rule decides who sees this result.
        await Provenance(self._db).add_fetch(call.place, Fetch(call.id, PLAYBOOK + name))
        await Provenance(self._db).add_copies(call.id, call.place, [MEMBERS_ONLY])
        ctx.done.append(f"Read the playbook “{name}”")
        return text

    async def _list(self, offer: Offer) -> str | None:
        if not (usable := self._library.usable(offer.admits)):
            return None
        listed = {name: each for name, each in usable.items() if not each.only_by_name}
        return "\n".join(f"- {name}: {each.description}" for name, each in listed.items())
