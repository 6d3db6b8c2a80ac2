"""The action `deep_research`, and the background work that it starts."""

from grokdesk.feature import Feature, Parts
from grokdesk.features.research.action import DeepResearch
from grokdesk.features.research.records import ResearchEnded, RunResearch
from grokdesk.features.research.rights import Rights
from grokdesk.features.research.runner import STOP_BUTTON, Runner
from grokdesk.features.research.steps import Steps
from grokdesk.features.research.store import RunStore
from grokdesk.records import Notice
from grokdesk.services import Services
from grokdesk.unattended.stopping import WorkStopper

ENDED = Notice("This research has already ended, or is stopping.")


def start(services: Services) -> Parts:
    db, chat, queue = services.db, services.chat, services.queue
    rights = Rights(services.access, services.actions, services.manifest_file)
    steps = Steps(rights, services.budget, services.model_requests, services.calls)
    runner = Runner(db, rights, steps, chat, queue, services.report_hooks)
    runs = RunStore(db)
    stopping = WorkStopper(services.access, runs.running, runs.stop, ENDED)
    services.canceller.stoppers.append(stopping.stop)
    return Parts(
        actions=[DeepResearch(db, rights, queue)],
        handlers={RunResearch: runner.run, ResearchEnded: runs.tell_model},
        buttons={STOP_BUTTON: stopping.on_click},
        stoppers=[stopping.stop],
    )


FEATURE = Feature(start=start)
