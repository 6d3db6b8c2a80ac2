"""Every action that the bot has, wherever it comes from."""

import asyncio
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress

from grokdesk.declare.actions import Action


class Catalog(Mapping[str, Action]):
    """Of two actions with one name, the one whose source came later wins."""

    def __init__(self, from_files: Mapping[str, Action]) -> None:
        self._sources = {"files": list(from_files.values())}
        self._by_name = dict(from_files)
        self._expected: dict[str, asyncio.Event] = {}

    def supply(self, source: str, actions: Iterable[Action]) -> None:
        """Replace all that one source provides."""
        self._sources[source] = list(actions)
        self._by_name = {each.name: each for group in self._sources.values() for each in group}

    def expect(self, prefix: str, over: asyncio.Event) -> None:
        """Say that actions whose names start so may be on their way, until `over` is set."""
        self._expected[prefix] = over

    async def wait_until_loaded(
        self, names: Collection[str], patience: float | None = None
    ) -> None:
        """Wait for those of these actions that are on their way."""
        if not self._expected:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                for prefix, over in list(self._expected.items()):
                    if any(name.startswith(prefix) and name not in self for name in names):
                        await over.wait()

    def __getitem__(self, name: str) -> Action:
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)
