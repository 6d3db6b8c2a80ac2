"""The environment and the manifest. features.py says how a feature adds its own keys."""

from grokdesk.config.environment import Environment, Secrets
from grokdesk.config.features import Extra, Requirements, manifest_model, manifest_schema
from grokdesk.config.file import ManifestFile, shipped_manifest
from grokdesk.config.manifest import (
    ActionEntry,
    ActionRule,
    Limits,
    Manifest,
    ModelSettings,
    Name,
    Rule,
    Section,
)

__all__ = [
    "ActionEntry",
    "ActionRule",
    "Environment",
    "Extra",
    "Limits",
    "Manifest",
    "ManifestFile",
    "ModelSettings",
    "Name",
    "Requirements",
    "Rule",
    "Secrets",
    "Section",
    "manifest_model",
    "manifest_schema",
    "shipped_manifest",
]
