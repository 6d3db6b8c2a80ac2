"""What the operator sets: the environment, and the manifest."""

from grokdesk.config.environment import Environment
from grokdesk.config.file import ManifestFile, shipped_manifest
from grokdesk.config.manifest import Manifest, ModelSettings, manifest_schema
from grokdesk.config.rules import ActionRule, Rule
from grokdesk.config.secrets import Secrets

__all__ = [
    "ActionRule",
    "Environment",
    "Manifest",
    "ManifestFile",
    "ModelSettings",
    "Rule",
    "Secrets",
    "manifest_schema",
    "shipped_manifest",
]
