"""Connects the manifest's reloading and audit, the budget's handlers, and buttons."""

from collections.abc import Mapping
from functools import partial

import structlog

from grokdesk.budget.raises import BudgetHandlers
from grokdesk.feature import App, Parts
from grokdesk.privacy.audit import note_manifest
from grokdesk.privacy.manifest_audit import audit_manifest
from grokdesk.records import Click
from grokdesk.runtime.queue import Handler
from grokdesk.runtime.shared_manifest import SharedManifest

log = structlog.get_logger()


def parts(app: App) -> Parts:
    services = app.services
    db, file = services.db, services.manifest_file
    budget = BudgetHandlers(
        db, services.chat, services.directory, services.queue, services.access.is_admin
    )
    parts = Parts(handlers=budget.handlers, buttons=budget.buttons)
    if db.is_shared:
        file.storage = shared = SharedManifest(file, db, partial(note_manifest, db))
        parts.on_start, parts.tasks = [shared.sync], [shared.watch]
    else:
        parts.tasks = [partial(audit_manifest, file, db), file.watch]
    return parts


async def dispatch_click(buttons: Mapping[str, Handler[Click]], click: Click) -> None:
    """Run a button's handler. A journaled click may outlast the feature that it was for."""
    if handler := buttons.get(click.action):
        await handler(click)
    else:
        log.warning("click on an unknown button ignored", action=click.action)
