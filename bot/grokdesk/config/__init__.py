"""What the operator sets: the environment, and the manifest."""

from grokdesk.config.environment import Environment
from grokdesk.config.file import ManifestFile, shipped_manifest
from grokdesk.config.manifest import Limits, Manifest, ModelSettings, manifest_schema
from grokdesk.config.rules import ActionRule, Rule, ToolRule, Tools
from grokdesk.config.secrets import Secrets

__all__ = [
    "ActionRule",
    "Environment",
    "Limits",
    "Manifest",
    "ManifestFile",
    "ModelSettings",
    "Rule",
    "Secrets",
    "ToolRule",
    "Tools",
    "manifest_schema",
    "shipped_manifest",
]
