"""Turns the manifest's HTTP requests and MCP servers into actions."""

from grokdesk.feature import Feature, Parts
from grokdesk.features.connectors.registry import Connectors
from grokdesk.services import Services


def start(services: Services) -> Parts:
    connectors = Connectors(services.manifest_file, services.actions)
    return Parts(tasks=[connectors.run])


FEATURE = Feature(start=start)
