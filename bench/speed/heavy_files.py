"""What one person's large report and workbook cost everyone else."""

import io

from openpyxl import Workbook

from bench.speed.gauges import median
from bench.speed.latency import rested_turn
from bench.speed.result import Result
from bench.speed.rig import PATIENCE_SECONDS, Program, Question, Rig, Unanswered, rigged
from grokdesk.features.table_jobs.answers import RECORD
from grokdesk.testing.colleague import Colleague, Thread
from grokdesk.testing.slack import Conversation
from grokdesk.testing.xai import Call, Part, Say, Seen

TABLE = "|id|name|n|\n|-|-|-|\n" + "".join(f"|{n}|ab{n % 97}|{n % 9}|\n" for n in range(12_000))
REPORT = Call("create_report", {"title": "Stock", "content": TABLE, "format": "pdf"})
JOB = Call("enrich_table", {"file": "firms.xlsx", "task": "Size.", "columns": [{"name": "size"}]})


async def bystanders(program: Program) -> Result:
    """Questions follow one another until the PDF is uploaded and the job's card is shown."""
    workbook = _workbook(50_000)
    async with rigged(program, quotas=False) as rig:
        usual = median([await _wait(rig) for _ in range(10)])
        ordinary, owner = rig.office.model.responder, rig.office.user("owner")
        assert ordinary

        def respond(seen: Seen) -> list[Part]:
            if RECORD in seen.functions:
                return [Call(RECORD, {"size": "small"})]
            if "heavy" not in seen.text and not seen.results:
                return list(ordinary(seen))
            return [Say("Done.") if seen.results else JOB if "firms" in seen.text else REPORT]

        rig.office.model.responder = respond
        room = rig.slack.add_channel("heavy", members=[owner.user])
        report = await _ask(rig, owner, room, "@Grok heavy report", {})
        job = await _ask(rig, owner, room, "@Grok heavy job", {"firms.xlsx": workbook})
        waits: list[float] = []
        while not (report.files and job.cards):
            waits.append(await _wait(rig))
            if rig.questions[-1].sent_at - rig.questions[-len(waits)].sent_at > PATIENCE_SECONDS:
                raise Unanswered("the report or the job's card never came")
        later, peak = (max(waits) - usual) * 1000, rig.gauges.peak_mb
    figures = f"the worst of {len(waits)} is {later:.0f} ms later; the bot peaks at {peak:.0f} MB"
    return Result(figures, later < 250)


async def _ask(
    rig: Rig, who: Colleague, room: Conversation, text: str, files: dict[str, bytes]
) -> Thread:
    ts = rig.slack.new_ts()
    rig.slack.newest[ts] = Question(-1, 0, True, None)  # takes its replies, and is not timed
    return await who.says(text, room, files=files, ts=ts, wait=False)


async def _wait(rig: Rig) -> float:
    turn = await rested_turn(rig, instant=True)
    return turn.visible_at - turn.sent_at


def _workbook(rows: int) -> bytes:
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(["id", "firm", "staff"])
    for number in range(rows):
        sheet.append([number, f"Firm {number}", number % 500])
    book.save(file := io.BytesIO())
    return file.getvalue()
