"""Inducing phrase tables for a language with no parallel corpus, from its text, a dictionary and a trained model."""
