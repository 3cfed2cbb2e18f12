"""The one path from texts to translations, which the commands, the pipeline, the demo and the server all use.

text -> `Preprocessor` -> source sentences -> `search_sentences` -> hypotheses -> `Postprocessor` -> `Translation`
"""

import copy
import gc
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from threading import Lock
from typing import Any, Self

import numpy as np

from hf_xlnmt.modeling.search.beam_search import SearchSettings
from hf_xlnmt.modeling.search.engine import Engine
from hf_xlnmt.modeling.text.limits import check_limits
from hf_xlnmt.modeling.translation.direction_resources import DirectionResources
from hf_xlnmt.modeling.translation.language_check import describe_target_language_lines
from hf_xlnmt.modeling.translation.memory_index import MemoryIndex
from hf_xlnmt.modeling.translation.postprocessing import Postprocessor
from hf_xlnmt.modeling.translation.preprocessing import Preprocessor
from hf_xlnmt.modeling.translation.private_memory import PrivateMemory
from hf_xlnmt.modeling.translation.resource_cache import ResourceCache
from hf_xlnmt.modeling.translation.segments import DecodedSentence, PreprocessedText, SourceSentence
from hf_xlnmt.modeling.translation.sentence_search import Search, create_batches, create_search, search_sentences
from hf_xlnmt.modeling.translation.translation_result import Translation, create_translation
from hf_xlnmt.modeling.vocabulary.vocabulary import Vocabulary

MAX_WINDOW_TEXTS = 2048
"""The number of texts that are read ahead, so that their sentences can be batched by length."""

logger = logging.getLogger("hf_xlnmt")


class BaseTranslator:
    """Translates with any `Engine`.

    Args:
        settings: The default settings of the search.
        **options: Defaults for the options of `translate`.

    Attributes:
        private_memory: The model's training pairs. The `memory` option and `add_pair` add newer rows.
        unknown_script_line_count: The number of lines so far that passed through because the model does not know their
            script.
    """

    def __init__(self, engine: Engine, vocabulary: Vocabulary, settings: SearchSettings, **options: Any) -> None:
        self.engine = engine
        self.vocabulary = vocabulary
        self.settings = settings
        self.options = drop_none(options)
        self.resource_cache = ResourceCache()
        self.private_memory = PrivateMemory()
        self.unknown_script_line_count = 0
        self._added_pairs: dict[tuple[str, str], MemoryIndex] = {}

    def resolve_direction(self, src_lang: str | None = None, tgt_lang: str | None = None) -> tuple[str, str]:
        """Return the model's codes for two languages. None stands for the translator's default, or else the model's."""
        src_lang = src_lang or self.options.get("src_lang")
        tgt_lang = tgt_lang or self.options.get("tgt_lang")
        return self.vocabulary.languages.resolve_direction(src_lang, tgt_lang)

    def add_pair(self, source: str, target: str, src_lang: str | None = None, tgt_lang: str | None = None) -> None:
        """Add an approved translation to this translator's memory, as its newest row. No file changes.

        From the next call on, `source` translates as `target`, and other sentences can use its words and phrases.

        Raises:
            ValueError: If `source` or `target` is blank, or exceeds the limits of a line.
        """
        for name, text in (("source", source), ("target", target)):
            if not isinstance(text, str):
                raise TypeError(f"The {name} of a pair must be a string, not {type(text).__name__}.")
            if not text.strip():
                raise ValueError(f"The {name} of a pair is blank.")
            check_limits(text)
        direction = self.resolve_direction(src_lang, tgt_lang)
        if direction not in self._added_pairs:
            self._added_pairs[direction] = MemoryIndex([], self.vocabulary.get_orthography(direction[0]))
        self._added_pairs[direction].add_pair(source.strip(), target.strip())

    def replace_private_memory(self, private_memory: PrivateMemory) -> Self:
        """Return a shallow copy of this translator that uses `private_memory`."""
        translator = copy.copy(self)
        translator.private_memory = private_memory
        return translator

    def translate(self, texts: str | Iterable[str], **options: Any) -> Any:
        """Translate one text or several.

        Args:
            texts: Each may have any number of lines and sentences.
            alternatives: The maximum number of other translations of each text. They do not affect the best one.
            src_lang, tgt_lang: Required where the model has several.
            glossary, memory: Terms, and approved sentences: a dict, a table's file, or a list of files.
                The list of a `memory` may have dicts too. Later rows win.
            split_sentences: Whether a line's sentences are translated one by one. An overlong one is always split.
            spacing: For a model trained on tokenized text: "natural", "tokenized", or "auto" to follow each line.
            batch_size: The number of sentences that are searched at once.
            num_beams, length_penalty, no_repeat_ngram_size, beam_margin, max_length: As in `SearchSettings`.

        Returns:
            A `Translation` for a string, and otherwise a list with one for each text.
        """
        if isinstance(texts, str):
            return next(self.stream([texts], **options))
        return list(self.stream(texts, **options))

    def stream(self, texts: Iterable[str], **options: Any) -> Iterator[Translation]:
        """Translate lazily, in constant memory. The options are those of `translate`."""
        options = self.options | drop_none(options)
        alternative_count = options.pop("alternatives", 0)
        if alternative_count < 0:
            raise ValueError(f"alternatives must be at least 0, not {alternative_count}.")
        search_options = {name: options.pop(name) for name in vars(self.settings).keys() & options.keys()}
        settings = replace(self.settings, **search_options | {"num_return_sequences": 1})
        nbest_lists = self.translate_with_search(
            texts, create_search(self.engine, settings, alternative_count), **options
        )
        return (_attach_alternatives(best, others, alternative_count) for best, *others in nbest_lists)

    def translate_with_search(
        self,
        texts: Iterable[str],
        search: Search,
        src_lang: str | None = None,
        tgt_lang: str | None = None,
        split_sentences: bool = True,
        spacing: str = "auto",
        batch_size: int | None = None,
        glossary: Any = None,
        memory: Any = None,
    ) -> Iterator[list[Translation]]:
        """Translate lazily with the caller's search. The arguments after it are as in `translate`.

        Yields:
            For each text, a translation for each hypothesis. Translation n joins hypothesis n of every sentence, or
            the last of a sentence that has fewer.
        """
        if batch_size is not None and batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}.")
        resources = self.load_resources(src_lang, tgt_lang, glossary, memory)
        preprocessor = Preprocessor(resources, split_sentences, spacing)
        postprocessor = Postprocessor(resources)

        for window in _split_into_windows(texts):
            with _pause_garbage_collection():
                preprocessed_texts = [preprocessor.preprocess(text) for text in window]
                self._report_unexpected_lines(resources, preprocessed_texts)
                nbest_lists = self._search(resources, preprocessed_texts, search, batch_size)
            for preprocessed in preprocessed_texts:
                yield [
                    create_translation(resources, preprocessed, postprocessor.postprocess(preprocessed, hypotheses))
                    for hypotheses in _group_by_rank(preprocessed, nbest_lists)
                ]

    def map_batches(self, work: Callable[[Any], Any], batches: Sequence[Any]) -> Iterable[Any]:
        """Return `work` of each batch, in order. A subclass may override this to schedule the batches."""
        return self.engine.map_batches(work, batches)

    def load_resources(
        self, src_lang: str | None, tgt_lang: str | None, glossary: Any = None, memory: Any = None
    ) -> DirectionResources:
        """Return the tables of one direction. The arguments are as in `translate`."""
        src_lang, tgt_lang = self.resolve_direction(src_lang, tgt_lang)
        indexes = [
            self.private_memory.get_index(self.vocabulary, src_lang, tgt_lang),
            *self.resource_cache.load_memory(memory, self.vocabulary, src_lang, tgt_lang),
            self._added_pairs.get((src_lang, tgt_lang)),
        ]
        glossary = self.resource_cache.load_glossary(glossary, self.vocabulary, src_lang, tgt_lang)
        return DirectionResources(self.vocabulary, src_lang, tgt_lang, glossary, list(filter(None, indexes)))

    def _report_unexpected_lines(self, resources: DirectionResources, texts: Sequence[PreprocessedText]) -> None:
        """Count the lines in an unknown script, and log a warning about those in the target language."""
        self.unknown_script_line_count += sum(text.unknown_script_line_count for text in texts)
        line_count = sum(text.target_language_line_count for text in texts)
        if line_count:
            logger.warning(describe_target_language_lines(line_count, resources.src_lang, resources.tgt_lang))

    def _search(
        self,
        resources: DirectionResources,
        texts: Sequence[PreprocessedText],
        search: Search,
        batch_size: int | None,
    ) -> dict[SourceSentence, list[DecodedSentence]]:
        """Search each distinct sentence of `texts` once, and return its hypotheses."""
        sentences = dict.fromkeys(chain.from_iterable(map(_list_sentences, texts)))
        if not sentences:
            return {}
        batch_size = batch_size or self.engine.choose_batch_size(len(sentences))
        batches = create_batches(sentences, batch_size, self.engine.max_batch_characters)
        map_batches = self.map_batches if search.is_parallel else map
        nbest_lists = chain.from_iterable(map_batches(partial(search_sentences, resources, search, Lock()), batches))
        return dict(zip(chain.from_iterable(batches), nbest_lists, strict=True))


def drop_none(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that are set."""
    return {name: value for name, value in options.items() if value is not None}


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """A full collection traverses the million small objects of a phrase table, and the search makes no cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _split_into_windows(texts: Iterable[str]) -> Iterator[list[str]]:
    remaining_texts = iter(texts)
    while True:
        window = list(islice(remaining_texts, MAX_WINDOW_TEXTS))
        if not window:
            return
        yield window


def _list_sentences(text: PreprocessedText) -> list[SourceSentence]:
    return [segment.sentence for segment in text.iterate_segments() if segment.sentence.words]


def _group_by_rank(
    text: PreprocessedText, nbest_lists: Mapping[SourceSentence, Sequence[DecodedSentence]]
) -> Iterator[dict[SourceSentence, DecodedSentence]]:
    """Yield the best hypothesis of each sentence of `text`, then the second best, and so on."""
    text_lists = {sentence: nbest_lists[sentence] for sentence in _list_sentences(text)}
    for rank in range(max(map(len, text_lists.values()), default=1)):
        yield {sentence: nbest[min(rank, len(nbest) - 1)] for sentence, nbest in text_lists.items()}


def _attach_alternatives(best: Translation, candidates: Sequence[Translation], count: int) -> Translation:
    """Return `best` with up to `count` of the `candidates` as its alternatives, all with different texts."""
    usable = [candidate for candidate in candidates if candidate.text != best.text and candidate.score > -np.inf]
    first_by_text = {candidate.text: candidate for candidate in reversed(usable)}
    alternatives = sorted(first_by_text.values(), key=lambda candidate: -candidate.score)
    return replace(best, alternatives=alternatives[:count])
