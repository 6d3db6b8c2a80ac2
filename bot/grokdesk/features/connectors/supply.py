"""Keeps the catalog in step with the manifest, and with what each MCP server offers."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

import structlog

from grokdesk.config.http_actions import name_fault
from grokdesk.declare import Action
from grokdesk.extras import needs_extra
from grokdesk.features.connectors.http import HttpAction
from grokdesk.services import Services

if TYPE_CHECKING:
    from grokdesk.features.connectors.mcp_link import Link

SOURCE = "connectors"
MAX_FUNCTIONS = 128  # in one request to xAI

log = structlog.get_logger()


class Connectors:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._links: dict[str, Link] = {}
        self._unstarted: asyncio.Queue[Link] = asyncio.Queue()
        self._problems: set[tuple[str, str]] = set()
        services.manifest_file.on_change.append(lambda *_: self._follow())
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
        servers = self._services.manifest.mcp_servers
        for label, link in list(self._links.items()):
            if servers.get(label) != link.settings:
                self._links.pop(label).close()
        for label, server in servers.items():
            if server.enabled and label not in self._links:
                self._connect(label)
        self._supply()

    def _connect(self, label: str) -> None:
        if find_spec("mcp") is None:
            log.error(
                "MCP server not connected",
                server=label,
                problem=needs_extra("An MCP server", "mcp"),
            )
            return
        from grokdesk.features.connectors.mcp_link import Link

        services = self._services
        folder = services.manifest_file.path.parent
        self._links[label] = link = Link(
            label, services.manifest.mcp_servers[label], folder, self._supply
        )
        services.actions.expect(f"{label}_", link.tried)
        self._unstarted.put_nowait(link)

    def _supply(self) -> None:
        catalog = self._services.actions
        enabled = {name for name, rule in self._services.manifest.actions.items() if rule.enabled}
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
        services = self._services
        for name, rule in services.manifest.actions.items():
            if rule.http:
                written = services.manifest_file.raw["actions"][name]["http"]
                yield HttpAction(name, rule.http, written, services.redact)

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
            written = self._services.manifest_file.raw["mcp_servers"][link.label]
            try:
                yield McpAction(name, tool, link, written)
            except Exception as error:  # whatever one schema does, the other tools load
                problems.add((name, f"its schema is refused: {error}"))
