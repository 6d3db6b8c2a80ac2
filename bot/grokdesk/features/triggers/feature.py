"""Work that a message, a reaction or a webhook sets off."""

from grokdesk.feature import Feature, Parts
from grokdesk.features.triggers.admission import RunDue
from grokdesk.features.triggers.controls import TriggerControls
from grokdesk.features.triggers.create import CreateTrigger
from grokdesk.features.triggers.listener import CheckReaction, SlackListener
from grokdesk.features.triggers.listing import TriggerListing
from grokdesk.features.triggers.meters import RunMeters
from grokdesk.features.triggers.origin import TriggerOrigin
from grokdesk.features.triggers.records import BY_APP, BY_PERSON
from grokdesk.features.triggers.reply import RunServices
from grokdesk.features.triggers.rights import Rights
from grokdesk.features.triggers.skips import SkipNotices, SkipsDue
from grokdesk.features.triggers.starter import RunStarter
from grokdesk.features.triggers.store import Triggers
from grokdesk.features.triggers.webhooks import Webhooks
from grokdesk.services import Services
from grokdesk.slack.intake import except_questions
from grokdesk.unattended.owners import Owners


def start(services: Services) -> Parts:
    triggers = Triggers(services.db, services.manifest_file)
    owners = Owners("trigger", services.access, services.chat, triggers.pause)
    starter = RunStarter(owners, triggers, services.queue)
    skips = SkipNotices(services.access, triggers, starter.channel_id)
    rights = Rights(services.access, services.actions, services.playbooks)
    runs = RunServices(triggers, starter, rights, owners, services.queue)
    listener = SlackListener(
        triggers,
        starter,
        rights,
        services.chat,
        services.queue,
        services.canceller,
        services.manifest_file.secrets.redact,
    )
    controls = TriggerControls(triggers, owners, services.canceller, rights)
    listing = TriggerListing(triggers, services.budget, services.home, controls)
    meters = RunMeters(services.manifest_file, triggers)
    services.budget.meters_by_origin |= {BY_PERSON: meters, BY_APP: meters}
    return Parts(
        actions=[CreateTrigger(triggers, rights)],
        buttons=listing.buttons,
        commands=[listing.subcommand],
        panels=[listing.panel],
        origins={
            BY_PERSON: TriggerOrigin(runs, by_person=True),
            BY_APP: TriggerOrigin(runs, by_person=False),
        },
        on_channel_event=[except_questions(listener.on_channel_event, services.chat.me)],
        handlers={CheckReaction: listener.react, RunDue: starter.start_due, SkipsDue: skips.post},
        routes=[Webhooks(services.manifest_file, services.status, triggers, starter).route],
    )


FEATURE = Feature(start=start)
