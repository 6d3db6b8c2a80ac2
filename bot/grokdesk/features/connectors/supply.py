"""Keeps the catalog in step with the manifest, and with what each MCP server offers."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

import structlog

from grokdesk.config import ManifestFile
from grokdesk.declare import Action, Catalog
from grokdesk.extras import needs_extra
from grokdesk.features.connectors.http import HttpAction
from grokdesk.features.connectors.settings import (
    ConnectorSettings,
    McpServer,
    http_actions,
    name_fault,
)

if TYPE_CHECKING:
    from grokdesk.features.connectors.mcp_link import Link

SOURCE = "connectors"
MAX_FUNCTIONS = 128  # in one request to xAI

log = structlog.get_logger()


class Connectors:
    def __init__(self, manifest_file: ManifestFile, catalog: Catalog) -> None:
        self._manifest_file = manifest_file
        self._catalog = catalog
        self._links: dict[str, Link] = {}
        self._unstarted: asyncio.Queue[Link] = asyncio.Queue()
        self._problems: set[tuple[str, str]] = set()
        manifest_file.on_change.append(lambda *_: self._follow())
        self._follow()

    async def keep_up(self) -> None:
        """Hold the servers' connections. When cancelled, wait for their processes to end."""
        tasks: set[asyncio.Task[None]] = set()
        try:
            while True:
                link = await self._unstarted.get()
                tasks.add(task := asyncio.create_task(link.keep_up()))
                task.add_done_callback(tasks.discard)
        finally:
            for link in self._links.values():
                link.close()
            await asyncio.gather(*tasks)

    def _follow(self) -> None:
        servers = ConnectorSettings.of(self._manifest_file.current).mcp_servers
        for label, link in list(self._links.items()):
            if servers.get(label) != link.settings:
                self._links.pop(label).close()
        for label, server in servers.items():
            if server.enabled and label not in self._links:
                self._connect(label, server)
        self._supply()

    def _connect(self, label: str, server: McpServer) -> None:
        if find_spec("mcp") is None:
            log.error(
                "MCP server not connected",
                server=label,
                problem=needs_extra("An MCP server", "mcp"),
            )
            return
        from grokdesk.features.connectors.mcp_link import Link

        folder = self._manifest_file.path.parent
        self._links[label] = link = Link(label, server, folder, self._supply)
        self._catalog.expect(f"{label}_", link.tried)
        self._unstarted.put_nowait(link)

    def _supply(self) -> None:
        catalog = self._catalog
        rules = self._manifest_file.current.actions
        enabled = {name for name, rule in rules.items() if rule.enabled}
        catalog.supply(SOURCE, [])
        room = MAX_FUNCTIONS - len(enabled.intersection(catalog))
        accepted: dict[str, Action] = {}
        problems: set[tuple[str, str]] = set()
        for action in (*self._requests(), *self._tools(problems)):
            if action.name in catalog or action.name in accepted:
                problems.add((action.name, "another action has this name"))
            elif action.name in enabled and room <= 0:
                problems.add((action.name, f"xAI takes at most {MAX_FUNCTIONS} enabled actions"))
            else:
                accepted[action.name] = action
                room -= action.name in enabled
        catalog.supply(SOURCE, accepted.values())
        for name, problem in sorted(problems - self._problems):
            log.error("action not loaded", action=name, problem=problem)
        self._problems = problems

    def _requests(self) -> Iterator[Action]:
        file = self._manifest_file
        for name, http in http_actions(file.current).items():
            yield HttpAction(name, http, file.raw["actions"][name]["http"], file.secrets.redact)

    def _tools(self, problems: set[tuple[str, str]]) -> Iterator[Action]:
        found = [
            (re.sub(r"\W", "_", f"{link.label}_{tool.name}", flags=re.ASCII), tool, link)
            for link in self._links.values()
            for tool in link.tools
        ]
        uses = Counter(name for name, _, _ in found)
        for name, tool, link in found:
            from grokdesk.features.connectors.mcp_tool import McpAction

            if fault := "two tools have this name" if uses[name] > 1 else name_fault(name):
                problems.add((name, fault))
                continue
            if tool.execution and tool.execution.task_support == "required":
                problems.add((name, "it runs only as an MCP task, which the bot cannot start"))
                continue
            written = self._manifest_file.raw["mcp_servers"][link.label]
            try:
                yield McpAction(name, tool, link, written)
            except Exception as error:  # whatever one schema does, the other tools load
                problems.add((name, f"its schema is refused: {error}"))
