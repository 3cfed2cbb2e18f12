"""Syntax trees of the formats that are both training data and documents. Each keeps the source's characters."""
