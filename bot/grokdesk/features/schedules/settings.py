"""What the manifest has to do with schedules: only the rule for the action that makes one."""

from grokdesk.config import Manifest, Requirements


def requirements(manifest: Manifest) -> Requirements:
    return Requirements(actions=["create_schedule"])
