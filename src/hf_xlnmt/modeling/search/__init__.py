"""Beam search over an Engine, with the decoder features and the constraints. Imports no torch."""
