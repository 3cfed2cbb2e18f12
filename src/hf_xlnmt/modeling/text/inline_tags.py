"""Projects a sentence's tags onto a fixed translation, such as a memory's, through a word alignment."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from hf_xlnmt.modeling.text.orthography import Token
from hf_xlnmt.modeling.text.protected_spans import is_markup


class SourceWordLinks(NamedTuple):
    """A word alignment with exactly one link for each source word.

    Attributes:
        target_indices: The index of a target word for each source word.
        certain_indices: The source words whose link is not an estimate.
    """

    target_indices: list[int]
    certain_indices: set[int]


class TagProjection(NamedTuple):
    """A translation with tags. `is_certain` is False if the position of any tag is an estimate."""

    tokens: list[Token]
    is_certain: bool


def is_tag(text: str) -> bool:
    """Return whether a token is an HTML or XML tag."""
    return text.startswith("<") and bool(is_markup(text))


def is_closing_tag(text: str) -> bool:
    return text.startswith("</") or (text.startswith("\\") and text.endswith("*"))  # XML, or USFM


def link_words(
    source_keys: Sequence[str], target_keys: Sequence[str], translations: Mapping[str, Mapping[str, float]]
) -> SourceWordLinks:
    """Link identical words, then words that the phrase table pairs, and then the remaining words in their order.

    Args:
        source_keys: The source's words, in lower case.
        target_keys: The translation's words, in lower case.
        translations: p(target word | source word), by source word.
    """
    scored_links = []
    for source_index, source_key in enumerate(source_keys):
        for target_index, target_key in enumerate(target_keys):
            score = 1.0 if source_key == target_key else translations[source_key].get(target_key, 0.0)
            distortion = abs(source_index / len(source_keys) - target_index / len(target_keys))
            if score > 0:
                scored_links.append((-score, distortion, source_index, target_index))
    links: dict[int, int] = {}
    unlinked_targets = list(range(len(target_keys)))
    for _, _, source_index, target_index in sorted(scored_links):
        if source_index not in links and target_index in unlinked_targets:
            links[source_index] = target_index
            unlinked_targets.remove(target_index)
    certain_indices = {
        index for index, key in enumerate(source_keys) if source_keys.count(key) == target_keys.count(key) == 1
    }
    unlinked_sources = [index for index in range(len(source_keys)) if index not in links]
    candidates = unlinked_targets or list(range(len(target_keys)))
    for rank, source_index in enumerate(unlinked_sources):
        relative_position = (rank + 0.5) / len(unlinked_sources)
        links[source_index] = candidates[int(relative_position * len(candidates))]
    return SourceWordLinks([links[index] for index in range(len(source_keys))], certain_indices)


def project_tags(source: Sequence[Token], target: Sequence[Token], alignment: SourceWordLinks) -> TagProjection:
    """Insert the source's tags into its translation.

    Args:
        source: The sentence, with its tags.
        target: Its translation, without them.
        alignment: Links from the source's other tokens to the translation's.
    """
    word_offsets: dict[int, int] = {}  # by the tag's index in `source`: how many words precede it
    for index, (_, text) in enumerate(source):
        if is_markup(text):
            word_offsets[index] = index - len(word_offsets)
    source_length = len(alignment.target_indices)
    tag_indices = list(word_offsets)
    tag_pairs = pair_tags(source, tag_indices)

    positions: dict[int, int] = {}  # by the same index: how many target words precede it
    trailing_tags = set()  # those that touch the preceding word
    is_certain = True
    for opening_index, closing_index in tag_pairs.items():
        enclosed_words = range(word_offsets[opening_index], word_offsets[closing_index])
        linked_indices = [alignment.target_indices[index] for index in enclosed_words]
        if len(enclosed_words) == source_length:
            linked_indices = [0, len(target) - 1]
        elif linked_indices:
            is_contiguous = max(linked_indices) - min(linked_indices) < len(enclosed_words)
            is_certain &= is_contiguous and alignment.certain_indices.issuperset(enclosed_words)
        else:
            continue
        positions[opening_index] = min(linked_indices)
        positions[closing_index] = max(linked_indices) + 1
        trailing_tags.add(closing_index)
    for index in word_offsets.keys() - positions.keys():
        offset = word_offsets[index]
        if offset in (0, source_length):
            positions[index] = len(target) if offset else 0
        elif is_closing_tag(source[index][1]) and index not in tag_pairs.values():
            positions[index] = alignment.target_indices[offset - 1] + 1
            trailing_tags.add(index)
            is_certain = False
        else:
            positions[index] = alignment.target_indices[offset]
            is_certain = False

    tag_order = sorted(tag_indices, key=lambda index: (positions[index], index not in trailing_tags, index))
    is_well_nested = pair_tags(source, tag_order) == tag_pairs
    if tag_order != tag_indices and not is_well_nested:
        tag_order = tag_indices
        positions = dict(zip(tag_indices, sorted(positions.values()), strict=True))
        is_certain = False
    tags_by_position = defaultdict(list)
    for index in tag_order:
        tags_by_position[positions[index]].append(index)
    return TagProjection(insert_tags(source, target, tags_by_position), is_certain)


def pair_tags(source: Sequence[Token], tag_order: Sequence[int]) -> dict[int, int]:
    """Return the index of each opening tag's closing tag, when the tags of `source` are read in `tag_order`."""
    tag_pairs = {}
    open_indices: list[int] = []
    for index in tag_order:
        text = source[index][1]
        if text.endswith("/>"):
            continue
        if not is_closing_tag(text):
            open_indices.append(index)
            continue
        for depth in reversed(range(len(open_indices))):
            if _get_tag_name(source[open_indices[depth]][1]) == _get_tag_name(text):
                tag_pairs[open_indices[depth]] = index
                del open_indices[depth:]
                break
    return tag_pairs


def _get_tag_name(tag: str) -> str:
    return tag.split()[0].strip("</>*").lower()


def insert_tags(
    source: Sequence[Token],
    target: Sequence[Token],
    tags_by_position: Mapping[int, Sequence[int]],
    trailing_indices: Container[int] = (),
) -> list[Token]:
    """Return `target` with tags. A closing tag touches the text before it, and any other takes the next word's gap.

    Args:
        source: The sentence, with its tags.
        target: Its translation, without them.
        tags_by_position: The indices in `source` of the tags to insert before each index of `target`, or at its end.
        trailing_indices: The indices of further tags that touch the text before them.
    """
    tokens = []
    for position in range(len(target) + 1):
        gap = target[position][0] if position < len(target) else ""
        for index in tags_by_position.get(position, ()):
            source_gap, tag = source[index]
            next_gap = source[index + 1][0] if index + 1 < len(source) else ""
            precedes_space = bool(next_gap and gap) and not source_gap  # as in "a<b> word</b>"
            if is_closing_tag(tag) or index in trailing_indices or precedes_space:
                tokens.append(("", tag))
            else:
                tokens.append((gap or (source_gap if position == len(target) else ""), tag))
                gap = next_gap
        if position < len(target):
            tokens.append((gap, target[position][1]))
    return tokens
