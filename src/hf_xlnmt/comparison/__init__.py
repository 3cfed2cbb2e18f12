"""Systems side by side on one test set, and the papers' tables."""
