"""Orthographies, tokenization, sentence splitting and casing."""
