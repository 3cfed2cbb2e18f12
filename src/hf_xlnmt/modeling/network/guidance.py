"""Length control and guided alignment, which help a network on a small corpus. Neither adds a parameter."""

import torch
from torch import Tensor
from torch.nn import functional as F

from hf_xlnmt.modeling.network.decoders import DecoderOutput
from hf_xlnmt.modeling.network.encoder_output import EncoderOutput
from hf_xlnmt.modeling.network.output_layer import OutputLayer
from hf_xlnmt.modeling.network.source_batch import move_to_device
from hf_xlnmt.modeling.vocabulary.token_ids import FIRST_UNIT, IGNORED_LABEL

_LENGTH_CONTROL_GAIN = 0.15
_ATTENTION_LOSS_WEIGHT = 0.3
_LEXICAL_LOSS_WEIGHT = 0.3
_LEXICAL_GAIN = 2.0  # an embedding has about half the norm of the decoder's output
_LEXICAL_LABEL_SMOOTHING = 0.1


def add_length_control(inputs: Tensor, length_control: Tensor) -> Tensor:
    """Condition the decoder on each translation's length, by adding an offset to every component of its inputs.

    In training the value is the reference's, so a reference that omits words does not teach the model to omit them by
    default. A search passes the config's value.

    Args:
        inputs: [rows, target_length, size], the decoder's input embeddings.
        length_control: [rows], the log ratio of target to source length, in standard deviations from the mean.

    Returns:
        [rows, target_length, size].
    """
    return inputs + _LENGTH_CONTROL_GAIN * length_control[:, None, None].to(inputs.dtype)


def compute_guided_alignment_loss(
    links: Tensor,
    labels: Tensor,
    direct_path: Tensor | None,
    decoder_output: DecoderOutput,
    encoder_output: EncoderOutput,
    output_layer: OutputLayer,
) -> Tensor:
    """Return the weighted sum of two auxiliary losses, summed over the aligned labels.

    The attention loss is the negative log attention on each label's source position (Liu et al. 2016). The lexical loss
    makes the source word alone predict the first unit of its translation, so that the translation of a rare word is
    learned independently of its few contexts.

    Args:
        links: [batch, target_length], on the CPU: the source position aligned to each label, or 0 if there is none.
        labels: [batch, target_length], on the CPU.
        direct_path: [batch, source_length, decoder_size], or None to omit the lexical loss.
        decoder_output: The result of teacher forcing on `labels`.
        encoder_output: The encoded source sentences.
        output_layer: The model's output layer.
    """
    previous_links = F.pad(links, (1, -1))  # [batch, target_length]
    is_first_unit = (links > 0) & (links != previous_links) & (labels >= FIRST_UNIT)  # [batch, target_length]
    links = move_to_device(links, decoder_output.hidden.device)
    aligned_log_attention = decoder_output.log_attention.gather(2, links[..., None])[..., 0]  # [batch, target_length]
    attention_loss = -_ATTENTION_LOSS_WEIGHT * aligned_log_attention.where(links > 0, 0).sum()
    if direct_path is None or not is_first_unit.any():
        return attention_loss

    batch_size, source_length = direct_path.shape[:2]
    sentence_offsets = torch.arange(batch_size, device=links.device)[:, None] * source_length  # [batch, 1]
    aligned_words = F.embedding(sentence_offsets + links, direct_path.flatten(0, 1))  # [batch, target_length, size]
    lexical_output = DecoderOutput(
        hidden=_LEXICAL_GAIN * aligned_words,
        log_attention=torch.full_like(decoder_output.log_attention, -torch.inf),  # disables copying
        state=decoder_output.state,
    )
    lexical_labels = labels.where(is_first_unit, IGNORED_LABEL)
    lexical_loss = output_layer.compute_loss(lexical_output, encoder_output, lexical_labels, _LEXICAL_LABEL_SMOOTHING)
    return attention_loss + _LEXICAL_LOSS_WEIGHT * lexical_loss
