"""`/grok usage` and `grokdesk usage`."""

import asyncio
import csv
import io
import random
from collections import Counter

import pytest
from click.testing import CliRunner

from grokdesk.budget import meters as days
from grokdesk.budget.reports import SpendReports
from grokdesk.budget.spend import Spend
from grokdesk.budget.tables import FILL_SUMS
from grokdesk.cli import main
from grokdesk.db.location import open_database
from grokdesk.records import Meter, Request, Reservation, ThreadRef, Usage, to_ticks, usd
from grokdesk.testing.xai import Gate, Say


async def export(database, *arguments):
    variables = {"GROKDESK_DATABASE": str(database)}
    return await asyncio.to_thread(CliRunner().invoke, main, ["usage", *arguments], env=variables)


@pytest.mark.parametrize(
    ("dollars", "text"), [(0, "$0.00"), (0.0123, "$0.0123"), (0.5, "$0.50"), (1200, "$1,200.00")]
)
def test_dollars_show_cents_and_what_matters_below_them(dollars, text):
    assert usd(to_ticks(dollars)) == text


async def test_people_see_their_own_spend_and_admins_everyones(model, dana, lee, admin):
    for person, dollars in ((dana, 0.0123), (lee, 0.5)):
        model.will_say("Done.", usd=dollars)
        await person.says("@Grok hello")
    hers = (await dana.runs("/grok usage")).text
    assert "$0.0123 of your $5.00" in hers
    assert lee.id not in hers
    everyones = (await admin.runs("/grok usage")).text
    assert "Shared limits" not in hers
    assert "$0.5123 of $500.00" in everyones
    assert f"<@{lee.id}>  $0.50\n<@{dana.id}>  $0.0123" in everyones


async def test_the_export_has_the_month_and_marks_what_is_unsettled(office, model, dana, lee):
    database = office.environment["GROKDESK_DATABASE"]
    for _ in range(2):
        model.will_say("Done.", usd=0.0000001)
        await dana.says("@Grok hello")
    office.configure(model={"name": "=grok"})
    model.will(gate := Gate(), Say("Done."))
    await lee.says("@Grok hello", wait=False)
    await gate.reached()

    for arguments in ([], ["--month"], ["--month", f"{days.today():%Y-%m}"]):
        result = await export(database, *arguments)
        rows = {row["user"]: row for row in csv.DictReader(io.StringIO(result.stdout))}
        hers, his = rows[dana.id], rows[lee.id]
        assert (hers["requests"], hers["usd"], hers["estimated_usd"]) == ("2", "0.0000002", "0")
        assert his["model"] == "'=grok"
        assert his["usd"] == his["estimated_usd"] != "0"
    assert len((await export(database, "--month", "2020-01")).stdout.splitlines()) == 1


async def test_a_bad_month_or_a_missing_database_is_named(tmp_path):
    database = tmp_path / "none.db"
    assert "YYYY-MM" in (await export(database, "--month", "2030-13")).stderr
    assert "no database" in (await export(database)).stderr
    assert not database.exists()


@pytest.mark.parametrize("seed", range(3))
async def test_the_running_sums_are_those_of_the_requests(grokdesk_database, seed):
    chance, meter = random.Random(seed), Meter("month", "any", "month", "", 10**9)
    settled = Counter()

    async def request(spend, id):
        day = chance.choice(["2029-12-31", "2030-01-01", "2030-01-02"])
        user, place = f"U{chance.randrange(9)}", ThreadRef(f"C{chance.randrange(3)}")
        held = Reservation(id, day, Request(id, user, place), "m", 500, [meter], 1000)
        await spend.reserve(held)
        usage = Usage(input_tokens=7, output_tokens=3, ticks=chance.randrange(1000))
        if chance.random() < 0.7:  # the rest stay in flight
            await spend.settle(held, usage, chance.choice(["reported", "estimated"]))
            settled[user] += usage.ticks * day.startswith("2030")

    def sums(db):
        return db.rows("select * from spend_sums order by 1, 2, 3, 4, 5")

    def recounted(db):
        for statement in ("delete from spend_sums", *FILL_SUMS):
            db.execute(statement)
        return sums(db)

    async with open_database(grokdesk_database) as db:
        spend, reports = Spend(db), SpendReports(db)
        await asyncio.gather(*(request(spend, str(number)) for number in range(80)))
        assert await db.run(lambda: sums(db)) == await db.run(lambda: recounted(db))
        ranking = await reports.ranking("user", "2030-01", "2030-01", 3)
        assert ranking.top == settled.most_common(3)
        assert ranking.other_ticks == settled.total() - sum(dict(ranking.top).values())
        assert (await reports.of_person("U1", "2030-01-02"))[1] == settled["U1"]
