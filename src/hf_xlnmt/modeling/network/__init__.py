"""The torch network: its configuration, embedders, encoder, decoders, output layer and loss.

Tensors are batch first. Their shapes use these names:

    batch          source sentences
    rows           target sequences: `batch` in training, and the live beams in a search
    source_length  source positions; position 0 is the target-language token, and word n has position n + 1
    target_length  target positions; 1 in a search
    words          distinct source words in the batch
    size           the feature dimension; where there are several, the config's name, such as `decoder_size`

The names of parameters, buffers and submodules are the keys of `model.safetensors`, so a rename breaks saved models.
"""
