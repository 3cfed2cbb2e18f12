"""Token ids, the source and target vocabularies, and the schema of vocabulary.json."""
