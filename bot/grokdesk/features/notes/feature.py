"""Notes that people save, for themselves, a channel or the workspace."""

from grokdesk.feature import Feature, Parts
from grokdesk.features.notes.action import Remember
from grokdesk.features.notes.briefing import Briefer
from grokdesk.features.notes.controls import Controls, EditNote
from grokdesk.features.notes.finder import NoteFinder
from grokdesk.features.notes.listing import DELETE, EDIT, TURN_PAGE, Listing
from grokdesk.features.notes.rights import Rights
from grokdesk.features.notes.store import Notes
from grokdesk.privacy.erasure import Eraser
from grokdesk.services import Services


def start(services: Services) -> Parts:
    db, access = services.db, services.access
    notes, rights = Notes(db), Rights(db, access)
    listing = Listing(notes, access, rights, services.chat, services.home)
    controls = Controls(notes, rights, listing, Eraser(db), services.manifest_file.secrets.redact)
    return Parts(
        on_channel_event=[controls.on_channel_event],
        actions=[Remember(db, access, rights)],
        briefings=[Briefer(notes, access).brief],
        finders=[NoteFinder(db, access)],
        handlers={EditNote: controls.edit},
        buttons={DELETE: controls.delete, TURN_PAGE: controls.turn_page},
        forms={EDIT: controls},
        commands=[listing.subcommand],
        panels=[listing.panel],
    )


FEATURE = Feature(start=start)
