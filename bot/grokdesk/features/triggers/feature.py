"""Work that a message, a reaction or a webhook sets off."""

from grokdesk.feature import Feature, Parts
from grokdesk.features.triggers.firing import Firing
from grokdesk.features.triggers.firing_store import RunDue
from grokdesk.features.triggers.skips import SkipNotices, SkipsDue
from grokdesk.features.triggers.store import Triggers
from grokdesk.features.triggers.webhooks import Webhooks
from grokdesk.services import Services
from grokdesk.unattended.owners import Owners


def start(services: Services) -> Parts:
    triggers = Triggers(services.db, services.manifest_file)
    owners = Owners("trigger", services.access, services.chat, triggers.pause)
    firing = Firing(owners, triggers, services.queue)
    skips = SkipNotices(services.access, triggers, firing.channel_of)
    return Parts(
        handlers={RunDue: firing.start_due, SkipsDue: skips.post},
        routes=[Webhooks(services.manifest_file, services.status, triggers, firing).route],
    )


FEATURE = Feature(start=start)
