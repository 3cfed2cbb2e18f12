"""From texts to translations: pre- and postprocessing, the glossary, the memory and quality estimation."""
