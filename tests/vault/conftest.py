import asyncio
import secrets

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from grokdesk.features.accounts.accounts import Accounts
from grokdesk.testing.tickets import TicketDesk


class Vault:
    """A bot that has the desk, and a second handle on its accounts, as another replica has."""

    def __init__(self, office, desk):
        self.office, self.desk, self.key = office, desk, secrets.token_hex(32)

    async def start(self, **entry):
        public = {"PORT": "0", "GROKDESK_PUBLIC_URL": "http://127.0.0.1:1/bot/"}
        await self.restart(GROKDESK_SECRET_KEY=self.key, **public)
        self.office.configure(mcp_servers={"desk": self.desk.entry(**entry)})
        return self

    async def restart(self, **variables):
        self.office.variables |= variables
        await self.office.restart()
        self.accounts = self.replica()

    def replica(self):
        bot = self.office.bot.services
        return Accounts(bot.db, bot.manifest_file, bot.environment)

    async def sign_in(self, person, name):
        started = await self.accounts.begin("desk", person.id)
        return await self.accounts.finish(await self.desk.authorize(started.url, name))

    async def connect(self, person, name="dana"):
        return await self.accounts.confirm((await self.sign_in(person, name)).id, person.id)

    async def call(self, auth, tool="my_tickets"):
        async with (
            httpx2.AsyncClient(auth=auth, trust_env=False) as http,
            Client(streamable_http_client(auth.account.url, http_client=http)) as client,
        ):
            return (await client.call_tool(tool, {})).content[0].text

    async def caller(self, person, accounts=None):
        """Whom the desk takes this person for."""
        await self.call(await (accounts or self.accounts).auth("desk", person.id))
        return self.desk.calls[-1].person

    async def column(self, sql, *values):
        db = self.office.bot.services.db
        return await db.read(lambda: db.column(sql, *values))

    async def execute(self, sql, *values):
        db = self.office.bot.services.db
        await db.run(lambda: db.execute(sql, *values))

    async def until_none(self, sql="select id from accounts"):
        async with asyncio.timeout(10):
            while await self.column(sql):  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    async def audited(self):
        return await self.column(
            "select kind || ' ' || action || ': ' || outcome from audit"
            " where kind in ('connect', 'disconnect') order by id"
        )


@pytest.fixture
async def vault(office, desk):
    return await Vault(office, desk).start()


@pytest.fixture
async def preset(office):
    async with TicketDesk(preset=True) as desk:
        yield await Vault(office, desk).start(
            client_id=desk.CLIENT_ID, client_secret=desk.CLIENT_SECRET, issuer=desk.origin
        )
