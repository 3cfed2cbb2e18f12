"""What a model saves beside the weights of its network."""

import copy
import logging
from collections.abc import Mapping
from typing import Any, Self

from torch import Tensor
from transformers import PreTrainedModel

from hf_xlnmt.modeling.network.configuration_xlnmt import XlnmtConfig
from hf_xlnmt.modeling.search.ngram_model import NgramModel

logger = logging.getLogger("hf_xlnmt")

_NGRAM_BUFFERS = ("ngram_keys", "ngram_values")


class XlnmtPreTrainedModel(PreTrainedModel):
    """Holds the n-gram language model as buffers, so that it is saved with the weights."""

    config: XlnmtConfig

    @property
    def ngram_model(self) -> NgramModel:
        if not self.config.ngram_rows:
            return NgramModel.empty()
        return NgramModel(
            self.get_buffer("ngram_keys").cpu().numpy(), self.get_buffer("ngram_values").float().cpu().numpy()
        )

    def set_ngram_model(self, keys: Tensor, values: Tensor) -> None:
        """Store the `keys` [rows] and `values` [rows, 2] of an `NgramModel`, replacing any earlier table."""
        self.config.ngram_rows = len(keys)
        self.register_buffer("ngram_keys", keys)
        self.register_buffer("ngram_values", values)

    @property
    def has_unpruned_ngrams(self) -> bool:
        return bool(self.config.ngram_rows) and not self.config.ngrams_pruned

    def drop_unpruned_ngrams(self) -> Self:
        """Return a shallow copy without an n-gram table of format 2, or this model if it has no such table."""
        if not self.has_unpruned_ngrams:
            return self
        logger.warning(
            "This model was trained before format 3. Its n-gram table could give back training sentences and cannot be "
            "pruned, so it is left out, and its phrase tables are pruned by their stored counts. Some translations "
            "will differ. To keep the full quality, train again on the same data."
        )
        model = copy.copy(self)
        model.config = copy.deepcopy(self.config)
        model.config.ngram_rows = 0
        model.config.ngrams_pruned = True
        model._buffers = {name: buffer for name, buffer in self._buffers.items() if name not in _NGRAM_BUFFERS}
        return model

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        """Load as torch does, but keep a recounted n-gram table when the checkpoint has the larger, unpruned one."""
        if self.config.ngrams_pruned and len(state_dict.get("ngram_keys", ())) > self.config.ngram_rows > 0:
            state_dict = {**state_dict, **{name: self.get_buffer(name) for name in _NGRAM_BUFFERS}}
        return super().load_state_dict(state_dict, *args, **kwargs)

    def save_pretrained(self, *args: Any, **kwargs: Any) -> Any:
        """Save as transformers does, but never an unpruned n-gram table. The model in memory is not changed."""
        if not self.has_unpruned_ngrams:
            return super().save_pretrained(*args, **kwargs)
        if kwargs.get("state_dict") is not None:
            weights = kwargs["state_dict"].items()
            kwargs["state_dict"] = {name: weight for name, weight in weights if name not in _NGRAM_BUFFERS}
        return self.drop_unpruned_ngrams().save_pretrained(*args, **kwargs)
