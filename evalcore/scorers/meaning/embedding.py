"""The option that the embedding metrics share."""

from typing import Any

from pydantic import Field

EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Equal texts must reach a threshold of 1 despite float32 rounding.
DIGITS = 5


def embedding_model() -> Any:
    return Field(
        default=EMBEDDING_MODEL,
        title="Embedding model",
        description="A sentence-transformers model's name or folder. "
        f"The default reads English only; for other languages, take {MULTILINGUAL_MODEL}.",
        json_schema_extra={"offered": [EMBEDDING_MODEL, MULTILINGUAL_MODEL]},
    )
