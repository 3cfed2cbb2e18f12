"""The statistical models of a corpus: word alignments, phrase tables, spelling rules and an n-gram model."""
