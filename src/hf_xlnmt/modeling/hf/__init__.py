"""The classes that transformers loads: model, tokenizer and pipeline, with generation and the input_ids codec."""
