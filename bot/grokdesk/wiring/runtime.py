"""Connects the manifest's reloading and audit, and the budget's handlers."""

from functools import partial

from grokdesk.budget.raises import BudgetHandlers
from grokdesk.feature import App, Parts
from grokdesk.privacy.audit import note_manifest
from grokdesk.privacy.manifest_audit import audit_manifest
from grokdesk.runtime.shared_manifest import SharedManifest


def parts(app: App) -> Parts:
    services = app.services
    db, file = services.store.db, services.manifest_file
    budget = BudgetHandlers(
        db, services.chat, services.directory, services.queue, services.is_admin
    )
    parts = Parts(handlers=budget.handlers, buttons=budget.buttons)
    if db.is_shared:
        file.keeper = shared = SharedManifest(file, db, partial(note_manifest, db))
        parts.on_start, parts.tasks = [shared.sync], [shared.watch]
    else:
        parts.tasks = [partial(audit_manifest, file, db), file.watch]
    return parts
