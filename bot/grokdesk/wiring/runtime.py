"""The manifest's upkeep, and the budget's handlers."""

from functools import partial

from grokdesk.budget.raises import Raises
from grokdesk.budget.spend import SpendWarning
from grokdesk.budget.warnings import warn_admins
from grokdesk.feature import App, Parts
from grokdesk.runtime.manifest_audit import audit_manifest
from grokdesk.runtime.shared_manifest import SharedManifest


def parts(app: App) -> Parts:
    services, raises = app.services, Raises(app.services)
    file = services.manifest_file
    parts = Parts(
        handlers={**raises.handlers, SpendWarning: partial(warn_admins, services)},
        buttons=raises.buttons,
    )
    if services.store.db.is_shared:
        file.storage = shared = SharedManifest(file, services.store)
        parts.on_start, parts.tasks = [shared.sync], [shared.watch]
    else:
        parts.tasks = [partial(audit_manifest, services), file.watch]
    return parts
