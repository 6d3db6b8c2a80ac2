"""What notes need of the manifest."""

from grokdesk.config import Manifest, Requirements


def requirements(manifest: Manifest) -> Requirements:
    return Requirements(actions=["remember"])
