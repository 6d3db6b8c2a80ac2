"""Turns the manifest's HTTP requests and MCP servers into actions."""

from grokdesk.feature import App, Feature, Parts
from grokdesk.features.connectors.registry import Connectors


def start(app: App) -> Parts:
    connectors = Connectors(app.services.manifest_file, app.services.actions)
    return Parts(tasks=[connectors.run])


FEATURE = Feature(name="connectors", start=start)
