"""The configuration classes of the two model types. Their fields are the keys of `config.json`."""

from dataclasses import field
from pathlib import Path
from typing import Any

from transformers import PreTrainedConfig

from hf_xlnmt.modeling.package_hooks import PACKAGE_HOOKS
from hf_xlnmt.modeling.vocabulary.format_1 import infer_embedder_name
from hf_xlnmt.modeling.vocabulary.token_ids import EOS, FIRST_UNIT, PAD, START

FORMAT_VERSION = 3


def _create_custom_pipelines() -> dict[str, Any]:
    """Return a new dictionary on every call, because `pipeline()` modifies it in place."""
    return {"translation": {"impl": "pipeline_xlnmt.TranslationPipeline", "pt": ["AutoModelForSeq2SeqLM"]}}


class XlnmtConfig(PreTrainedConfig):
    """The settings that both model types have.

    A dictionary "by language" has a language's index as its key, as a string, since JSON has no other keys.

    Attributes:
        format_version: The version of the saved format. An older one is migrated, and a newer one is an error.
        embedder: A key of `EMBEDDERS`. If empty, as in format 1, it is inferred from the other fields.
        vocabulary_settings: The size and frequency limits of the vocabularies, which continued training reuses.
        runs: The data, settings and hardware of each training run, oldest first, for the model card.
        num_languages: The number of languages, source and target together.
        source_rows: The size of the trained source embedding table.
        frozen_source_rows: The size of the frozen source embedding table, or 0.
        target_rows: The size of the trained target embedding table.
        frozen_target_rows: The size of the frozen target embedding table, or 0.
        target_spans: By language, the [start, end) range of the frozen target table that it may output. A language
            with no entry may output the whole table.
        vector_space: The `name` and `dim` of the frozen vectors' space, and the `encoder` that made them, if any.
        encoder_width: The hidden size of that pretrained encoder, if a projection from it is stored; otherwise 0.
        ngram_rows: The number of entries in the target n-gram model, or 0 if there is none.
        ngrams_pruned: Whether the n-gram model has only n-grams that occur in several sentences. That of format 2
            is unpruned and could reveal a training sentence, so it is never saved again.
        rows_sorted: Whether the vocabularies are independent of the corpus order. Before format 3, entries with
            equal counts were in order of first occurrence.
        source_embedding_size: The size of the embedder's output.
        target_embedding_size: The size of the target embeddings.
        encoder_size: The hidden size of each direction of the encoder.
        encoder_layers: The number of bidirectional LSTM layers.
        decoder_type: A key of `DECODERS`: "parallel" or "input_feeding".
        decoder_size: The hidden size of the decoder.
        decoder_layers: The number of LSTM layers in the decoder.
        attention_size: The size of the attention's queries and keys, over all heads.
        attention_heads: The number of heads between the layers of the parallel decoder. It divides `attention_size`.
        tie_output: Whether the output layer's weights are the target embeddings, normalized to unit length.
        copy_words: Whether the model can output a source word by copying it.
        language_embedding: Whether an embedding of the target language is added to every decoder input.
        wordiness: Length control, by language or as one value for all: the requested length ratio, in standard
            deviations from the mean of the training data.
        dropout: The dropout rate of embeddings and hidden layers.
        word_dropout: The probability that a whole source or target embedding is zeroed in training.
        label_smoothing: The probability mass that the training loss spreads uniformly over the target units.
        is_encoder_decoder: Always true. transformers reads it, and the four special ids below.
        pad_token_id: The id that pads both sides.
        bos_token_id: The decoder's first input.
        eos_token_id: The id that ends a translation. The trailer follows it.
        decoder_start_token_id: The same as `bos_token_id`.
        vocab_size: Derived: the size of the logits' last dimension, with the reserved ids and the copy slots.
    """

    format_version: int = FORMAT_VERSION
    embedder: str = ""
    vocabulary_settings: dict[str, int | None] = field(default_factory=dict)
    runs: list[dict[str, Any]] = field(default_factory=list)

    # Determined by the vocabulary and the training data
    num_languages: int = 2
    source_rows: int = 1
    frozen_source_rows: int = 0
    target_rows: int = 2
    frozen_target_rows: int = 0
    target_spans: dict[str, list[int]] = field(default_factory=dict)
    vector_space: dict[str, Any] | None = None
    encoder_width: int = 0
    ngram_rows: int = 0
    ngrams_pruned: bool = False
    rows_sorted: bool = False

    # Architecture
    source_embedding_size: int = 256
    target_embedding_size: int = 256
    encoder_size: int = 192
    encoder_layers: int = 1
    decoder_type: str = "parallel"
    decoder_size: int = 256
    decoder_layers: int = 2
    attention_size: int = 256
    attention_heads: int = 4
    tie_output: bool = True
    copy_words: bool = True
    language_embedding: bool = True
    wordiness: dict[str, float] | float = field(default_factory=dict)

    # Regularization
    dropout: float = 0.35
    word_dropout: float = 0.1
    label_smoothing: float = 0.1

    is_encoder_decoder: bool = True
    pad_token_id: int = PAD
    bos_token_id: int = START
    eos_token_id: int = EOS
    decoder_start_token_id: int = START

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(
                f"This model has format version {self.format_version}, and this code reads up to {FORMAT_VERSION}. "
                "Upgrade hf-xlnmt."
            )
        self.format_version = FORMAT_VERSION  # an older vocabulary is migrated when it is parsed
        self.embedder = self.embedder or infer_embedder_name(vars(self))
        if self.decoder_type == "parallel" and self.attention_size % self.attention_heads:
            raise ValueError(
                f"attention_size, {self.attention_size}, must be a multiple of attention_heads, {self.attention_heads}."
            )
        for derived_key in ("auto_map", "custom_pipelines", "vocab_size"):
            kwargs.pop(derived_key, None)
        super().__post_init__(**kwargs)
        self.vocab_size = FIRST_UNIT + self.target_rows + self.frozen_target_rows
        config_class_name = type(self).__name__
        model_class_name = config_class_name.replace("Config", "Model")
        self.auto_map = {
            "AutoConfig": f"configuration_xlnmt.{config_class_name}",
            "AutoModel": f"modeling_xlnmt.{model_class_name}",
            "AutoModelForSeq2SeqLM": f"modeling_xlnmt.{model_class_name}",
        }
        # `pipeline()` requires trust_remote_code for any config with this attribute, even if the package is installed.
        if not PACKAGE_HOOKS.is_installed:
            self.custom_pipelines = _create_custom_pipelines()

    @property
    def has_phrase_tables(self) -> bool:
        """Whether training built phrase tables for this model, even if its n-gram model has since been removed."""
        return bool(self.ngram_rows) or self.ngrams_pruned

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        """Save the config and the remote code. A model's and a pipeline's `save_pretrained` call this too."""
        super().save_pretrained(save_directory, *args, **kwargs)
        if PACKAGE_HOOKS.write_remote_code:
            PACKAGE_HOOKS.write_remote_code(Path(save_directory))

    def to_dict(self) -> dict[str, Any]:
        """Include `custom_pipelines`, which a saved model needs where the package is not installed."""
        return super().to_dict() | {"custom_pipelines": _create_custom_pipelines()}


class XlnmtLookupConfig(XlnmtConfig):
    """A model that looks source words, subwords or characters up in a trained table or in frozen aligned vectors.

    Attributes:
        universal_tokens: The number of embeddings that a frozen vector attends over in `UniversalEmbedder`, or 0.
    """

    model_type = "xlnmt_lookup"

    universal_tokens: int = 0


class XlnmtSdeConfig(XlnmtConfig):
    """A model that embeds source words by Soft Decoupled Encoding. `SdeEmbedder` has the equations of its steps.

    Attributes:
        language_transform: Whether step 2 applies a matrix for each source language.
        latent_size: The number of latent embeddings in step 3. 0 skips steps 3 and 4.
        latent_scale: The factor of step 3's attention scores. None means 1 / sqrt(source_embedding_size).
        latent_residual: Whether step 4 adds the output of step 2 to that of step 3.
        ngram_dropout: The probability that a character n-gram is dropped from a word in training.
        ngram_scaling: Whether a word's sum of n-gram embeddings is divided by the square root of their count.
        context: For `ContextualEmbedder`: the pretrained encoder's `name`, `fingerprint` and `config`, and `edges`,
            the ids of its start and end tokens.
    """

    model_type = "xlnmt_sde"

    language_transform: bool = True
    latent_size: int = 128
    latent_scale: float | None = None
    latent_residual: bool = True
    ngram_dropout: float = 0.2
    ngram_scaling: bool = True
    context: dict[str, Any] = field(default_factory=dict)
