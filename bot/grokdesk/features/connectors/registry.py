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
from grokdesk.features.connectors.settings import http_actions
from grokdesk.mcp_client.settings import McpServer, mcp_servers, name_fault

if TYPE_CHECKING:
    from grokdesk.mcp_client.connection import McpConnection

SOURCE = "connectors"
MAX_FUNCTIONS = 128  # in one request to xAI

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
        room = MAX_FUNCTIONS - len(enabled.intersection(catalog))
        accepted: dict[str, Action] = {}
        problems: set[tuple[str, str]] = set()
        for action in (*self._http_actions(), *self._mcp_actions(problems)):
            if action.name in catalog or action.name in accepted:
                problems.add((action.name, "another action has this name"))
            elif action.name in enabled and room <= 0:
                problems.add((action.name, f"xAI takes at most {MAX_FUNCTIONS} enabled actions"))
            else:
                accepted[action.name] = action
                room -= action.name in enabled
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
        found = [
            (_action_name(connection.label, tool.name), tool, connection)
            for connection in self._connections.values()
            for tool in connection.tools
        ]
        uses = Counter(name for name, _, _ in found)
        for name, tool, connection in found:
            from grokdesk.mcp_client.action import McpAction

            if fault := "two tools have this name" if uses[name] > 1 else name_fault(name):
                problems.add((name, fault))
                continue
            if tool.execution and tool.execution.task_support == "required":
                problems.add((name, "it runs only as an MCP task, which the bot cannot start"))
                continue
            written = self._manifest_file.raw["mcp_servers"][connection.label]
            try:
                yield McpAction(name, tool, connection, written)
            except Exception as error:  # whatever one schema does, the other tools load
                problems.add((name, f"its schema is refused: {error}"))


def _action_name(label: str, tool: str) -> str:
    return re.sub(r"\W", "_", f"{label}_{tool}", flags=re.ASCII)
