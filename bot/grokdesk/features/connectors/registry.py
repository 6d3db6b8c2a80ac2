"""Keeps the catalog in step with the manifest, and with what each MCP server offers."""

import asyncio
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

import structlog

from grokdesk.config import ManifestFile
from grokdesk.declare import Action, Catalog
from grokdesk.extras import needs_extra
from grokdesk.features.connectors.http import HttpAction
from grokdesk.features.connectors.settings import http_actions
from grokdesk.mcp_client.settings import McpServer, mcp_servers

if TYPE_CHECKING:
    from grokdesk.mcp_client.connection import McpConnection

SOURCE = "connectors"

log = structlog.get_logger()


class Connectors:
    def __init__(self, manifest_file: ManifestFile, catalog: Catalog) -> None:
        self._manifest_file = manifest_file
        self._catalog = catalog
        self._connections: dict[str, McpConnection] = {}
        self._unstarted: asyncio.Queue[McpConnection] = asyncio.Queue()
        self._problems: set[tuple[str, str]] = set()
        manifest_file.on_change.append(lambda *_: self._on_manifest_change())
        self._on_manifest_change()

    async def run(self) -> None:
        """Hold the servers' connections. When cancelled, wait for their processes to end."""
        tasks: set[asyncio.Task[None]] = set()
        try:
            while True:
                connection = await self._unstarted.get()
                tasks.add(task := asyncio.create_task(connection.run()))
                task.add_done_callback(tasks.discard)
        finally:
            for connection in self._connections.values():
                connection.close()
            await asyncio.gather(*tasks)

    def _on_manifest_change(self) -> None:
        servers = mcp_servers(self._manifest_file.current)
        for label, connection in list(self._connections.items()):
            if servers.get(label) != connection.settings:
                self._connections.pop(label).close()
        for label, server in servers.items():
            if server.enabled and server.auth == "shared" and label not in self._connections:
                self._connect(label, server)
        self._update_catalog()

    def _connect(self, label: str, server: McpServer) -> None:
        if find_spec("mcp") is None:
            log.error(
                "MCP server not connected",
                server=label,
                problem=needs_extra("An MCP server", "mcp"),
            )
            return
        from grokdesk.mcp_client.connection import McpConnection

        folder = self._manifest_file.path.parent
        self._connections[label] = connection = McpConnection(
            label, server, folder, self._update_catalog
        )
        self._catalog.expect(f"{label}_", connection.first_attempt_done)
        self._unstarted.put_nowait(connection)

    def _update_catalog(self) -> None:
        catalog = self._catalog
        rules = self._manifest_file.current.actions
        enabled = {name for name, rule in rules.items() if rule.enabled}
        catalog.supply(SOURCE, [])
        accepted: dict[str, Action] = {}
        problems: set[tuple[str, str]] = set()
        for action in (*self._http_actions(), *self._mcp_actions(problems)):
            if action.name in catalog or action.name in accepted:
                problems.add((action.name, "another action has this name"))
            else:
                accepted[action.name] = action
        for name in enabled.intersection(accepted):  # policy keeps such a tool from the model
            misfits = rules[name].misfits(accepted[name].function.parameters)
            problems.update((name, misfit) for misfit in misfits)
        catalog.supply(SOURCE, accepted.values())
        for name, problem in sorted(problems - self._problems):
            log.error("action not loaded", action=name, problem=problem)
        self._problems = problems

    def _http_actions(self) -> Iterator[Action]:
        file = self._manifest_file
        for name, http in http_actions(file.current).items():
            yield HttpAction(name, http, file.raw["actions"][name]["http"], file.secrets.redact)

    def _mcp_actions(self, problems: set[tuple[str, str]]) -> Iterator[Action]:
        connections = self._connections
        if tools := [(label, tool) for label, each in connections.items() for tool in each.tools]:
            from grokdesk.mcp_client.action import McpAction, actions_of

            written = self._manifest_file.raw["mcp_servers"]
            yield from actions_of(
                tools,
                lambda label, tool: McpAction(connections[label], written[label], tool),
                problems,
            )
