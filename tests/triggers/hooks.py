"""Sets up a webhook trigger, and posts to it."""

import aiohttp

SECRET = "tr1gger-s3cret/ü"
BEARER = {"Authorization": f"Bearer {SECRET}"}


async def add_webhook(office, owner, **settings):
    if "HOOK" not in office.variables:
        office.variables |= {"HOOK": SECRET, "PORT": "0"}
        await office.restart()
    on = {"webhook": {"secret": "${HOOK}", "channel": "#general"}}
    entry = {"enabled": True, "owner": owner.id, "task": "Explain the failure.", "on": on}
    office.configure(triggers={"builds": entry | settings})


async def post(bot, body=b"Build failed", headers=BEARER, name="builds", **options):
    url = f"http://127.0.0.1:{bot.port}/hooks/{name}"
    async with aiohttp.request("POST", url, data=body, headers=headers, **options) as response:
        return response.status, await response.text()
