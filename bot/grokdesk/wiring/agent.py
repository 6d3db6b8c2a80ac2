"""The agent's handlers."""

from grokdesk.agent.built_ins import built_ins
from grokdesk.agent.loop import Loop
from grokdesk.agent.model import TurnModel
from grokdesk.agent.rounds import Rounds
from grokdesk.feature import App, Parts
from grokdesk.records import (
    CloseCards,
    ExpireCard,
    MessageEdited,
    NothingToStop,
    Question,
    TurnRequest,
)
from grokdesk.slack.edits import Edits


def parts(app: App) -> Parts:
    s, canceller, approvals = app.services, app.services.canceller, app.services.approvals
    edits = Edits(s.db, app.chat)
    model = TurnModel(s.manifest_file, s.access, s.budget, s.model_requests)
    loop = Loop(
        db=s.db,
        manifest_file=s.manifest_file,
        directory=s.directory,
        chat=s.chat,
        origins=s.origins,
        events=s.events,
        access=s.access,
        admission=s.admission,
        edits=edits,
        rounds=Rounds(s.db, s.manifest_file, s.actions, s.directory, s.access, model),
        calls=s.calls,
        running=canceller.running,
    )
    return Parts(
        actions=built_ins(s.db, s.manifest_file, s.access, model),
        handlers={
            Question: loop.handle,
            TurnRequest: loop.handle,
            MessageEdited: edits.correct,
            ExpireCard: approvals.expire,
            CloseCards: canceller.close_cards,
            NothingToStop: canceller.say_nothing_to_stop,
        },
        buttons={"approve": approvals.click, "deny": approvals.click},
        on_clock_change=[approvals.shorten_cards],
        tasks=[canceller.watch_replicas],
    )
