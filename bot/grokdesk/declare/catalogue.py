"""Every action that the bot has, wherever it comes from."""

from collections.abc import Iterable, Iterator, Mapping

from grokdesk.declare.actions import Action


class Catalogue(Mapping[str, Action]):
    """Of two actions with one name, the one whose source came later wins."""

    def __init__(self, from_files: Mapping[str, Action]) -> None:
        self._sources = {"files": list(from_files.values())}
        self._by_name = dict(from_files)

    def supply(self, source: str, actions: Iterable[Action]) -> None:
        """Replace all that one source provides."""
        self._sources[source] = list(actions)
        self._by_name = {each.name: each for group in self._sources.values() for each in group}

    def __getitem__(self, name: str) -> Action:
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)
