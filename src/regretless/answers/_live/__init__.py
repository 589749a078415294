"""Ask a model behind an OpenAI-compatible endpoint."""

from regretless.answers._live.endpoint import Endpoint, Sample

__all__ = ["Endpoint", "Sample"]
