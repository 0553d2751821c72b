"""The `[knowledge]` settings."""

from pydantic import Field, PositiveInt

from helpkin.core.state.rules import Section


class KnowledgeRules(Section):
    embeddings: bool = True
    """Search by meaning too, and skip triage when the route is plain. False: keywords only, and no download."""
    routing: bool = True
    """False: triage sees every first message, while search still uses the model."""
    model: str = Field("Xenova/all-MiniLM-L6-v2", min_length=1)
    """A name on Hugging Face, or the full path of a folder with tokenizer.json and onnx/model_quantized.onnx."""
    max_pages: PositiveInt = 2000
    """The most pages that one import of a sitemap reads."""
