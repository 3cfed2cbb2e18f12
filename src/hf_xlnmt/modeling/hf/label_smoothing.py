"""Label smoothing in transformers' `Trainer`.

`Trainer` withholds the labels from the model and applies `LabelSmoother` to its logits. That averages log-probabilities
over the whole vocabulary and over every label. Here the logits are -inf for ids that a sentence cannot use, and the
labels end in a trailer that is not predicted, so the loss would be infinite. A model has no hook for this, so importing
this file wraps `LabelSmoother.__call__`. The wrapper changes nothing for any output but `XlnmtOutput`.
"""

from dataclasses import dataclass
from functools import wraps
from typing import Any

from torch import Tensor
from torch.nn import functional as F
from transformers.modeling_outputs import Seq2SeqLMOutput
from transformers.trainer_pt_utils import LabelSmoother

from hf_xlnmt.modeling.vocabulary.token_ids import FIRST_COPY, FIRST_UNIT


@dataclass
class XlnmtOutput(Seq2SeqLMOutput):
    """The output of `XlnmtModel.forward`."""


def compute_smoothed_loss(
    logits: Tensor, labels: Tensor, epsilon: float, num_items_in_batch: Tensor | int | None = None
) -> Tensor:
    """Return the loss that `OutputLayer.compute_loss` computes without logits, per label or per `num_items_in_batch`.

    Args:
        logits: [batch, tgt_len, vocab_size].
        labels: [batch, tgt_len], with padding and trailers.
        epsilon: The probability that is spread over the units of the target language.
    """
    if logits.shape[:2] != labels.shape:
        raise ValueError(
            "label_smoothing_factor needs `decoder_input_ids`: use DataCollatorForSeq2Seq(tokenizer, model)."
        )
    is_predicted = labels >= FIRST_COPY
    log_probabilities = F.log_softmax(logits[is_predicted].float(), dim=-1)  # [labels, vocab_size]
    label_loss = F.nll_loss(log_probabilities, labels[is_predicted], reduction="sum")
    unit_log_probabilities = log_probabilities[:, FIRST_UNIT:]
    is_usable = unit_log_probabilities.isfinite()
    uniform_loss = -(unit_log_probabilities.where(is_usable, 0).sum(-1) / is_usable.sum(-1)).sum()
    label_count = is_predicted.sum() if num_items_in_batch is None else num_items_in_batch
    return ((1 - epsilon) * label_loss + epsilon * uniform_loss) / label_count


_call_label_smoother = LabelSmoother.__call__


@wraps(_call_label_smoother)
def _dispatch_label_smoother(self: LabelSmoother, model_output: Any, labels: Tensor, *args: Any, **kwargs: Any) -> Any:
    if isinstance(model_output, XlnmtOutput):
        return compute_smoothed_loss(model_output["logits"], labels, self.epsilon, kwargs.get("num_items_in_batch"))
    return _call_label_smoother(self, model_output, labels, *args, **kwargs)


LabelSmoother.__call__ = _dispatch_label_smoother  # type: ignore[method-assign]
