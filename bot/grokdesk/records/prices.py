"""What a provider says of a model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelInfo:
    """Prices are in ticks for one token. Zero means that the provider gave no figure."""

    name: str
    input: float = 0
    cached: float = 0
    output: float = 0
    context_tokens: int = 0
