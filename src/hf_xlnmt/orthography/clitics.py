"""Learning the clitics that an apostrophe joins to a host word, such as French `l'` and English `'s`."""

from collections import Counter, defaultdict
from collections.abc import Container
from typing import NamedTuple

import regex

_LETTER_RUN = r"\p{L}[\p{L}\p{M}]*+"
_APOSTROPHE_CONTEXT = regex.compile(rf"(?<![\p{{L}}\p{{M}}])({_LETTER_RUN})?'({_LETTER_RUN})?")

_MIN_HOST_COUNT = 4
_MIN_FREE_HOST_FRACTION = 1 / 3  # of a clitic's distinct hosts, those that also occur as whole words
_MAX_CLITIC_LETTERS = 6
_MAX_TOKENIZED_CLITICS = 12
_MIN_COVERAGE = 0.75  # the fraction of the apostrophes that clitics must account for


class _ApostropheContext(NamedTuple):
    """The letters on each side of an apostrophe. Either side may be empty."""

    left: str
    right: str

    def list_splits(self) -> list["_CliticSplit"]:
        """Return the analysis as a proclitic and the analysis as an enclitic, for each side that has letters."""
        splits = []
        if self.left:
            splits.append(_CliticSplit(f"{self.left}'", host=self.right))
        if self.right:
            splits.append(_CliticSplit(f"'{self.right}", host=self.left))
        return splits


class _CliticSplit(NamedTuple):
    clitic: str
    host: str


def learn_clitics(chunk_counts: Counter[str], words: Container[str], tokenized: bool) -> list[str]:
    """Return the short parts that attach to many whole words, or none if they explain too few of the apostrophes.

    Args:
        chunk_counts: The counts of the corpus's whitespace-delimited strings, normalized and in lowercase.
        words: Those strings without their leading and trailing marks.
        tokenized: Whether the corpus is Moses-tokenized, so that its clitics are already detached.
    """
    context_counts = _count_apostrophe_contexts(chunk_counts)
    candidate_counts = Counter[str]()
    detached_counts = Counter[str]()
    hosts_by_candidate: defaultdict[str, list[str]] = defaultdict(list)
    for context, count in context_counts.items():
        for candidate, host in context.list_splits():
            candidate_counts[candidate] += count
            if not host:
                detached_counts[candidate] += count
            elif len(candidate.strip("'")) <= _MAX_CLITIC_LETTERS:
                hosts_by_candidate[candidate].append(host)

    if tokenized:
        most_detached = detached_counts.most_common(_MAX_TOKENIZED_CLITICS)
        clitics = {candidate for candidate, count in most_detached if count >= _MIN_HOST_COUNT}
    else:
        clitics = _select_attached_clitics(hosts_by_candidate, detached_counts, words)

    # The most frequent candidates count as explained too: English 't is regular, but its hosts are not whole words.
    explained_parts = clitics | {candidate for candidate, _ in candidate_counts.most_common(2)}
    explained_count = sum(
        count
        for context, count in context_counts.items()
        if any(split.clitic in explained_parts for split in context.list_splits())
    )
    return sorted(clitics) if explained_count >= _MIN_COVERAGE * context_counts.total() else []


def _count_apostrophe_contexts(chunk_counts: Counter[str]) -> Counter[_ApostropheContext]:
    context_counts = Counter[_ApostropheContext]()
    for chunk, count in chunk_counts.items():
        if "'" not in chunk:
            continue
        for left, right in _APOSTROPHE_CONTEXT.findall(chunk):
            if left or right:
                context_counts[_ApostropheContext(left, right)] += count
    return context_counts


def _select_attached_clitics(
    hosts_by_candidate: dict[str, list[str]], detached_counts: Counter[str], words: Container[str]
) -> set[str]:
    """Return either the enclitics or the proclitics, whichever have more hosts that are whole words."""
    enclitics: dict[str, int] = {}  # the values count those hosts
    proclitics: dict[str, int] = {}
    for candidate, hosts in hosts_by_candidate.items():
        free_host_count = sum(host in words for host in hosts)
        if free_host_count >= max(_MIN_HOST_COUNT, _MIN_FREE_HOST_FRACTION * len(hosts)):
            same_side_clitics = enclitics if candidate.startswith("'") else proclitics
            same_side_clitics[candidate] = free_host_count
    clitics = enclitics if sum(enclitics.values()) >= sum(proclitics.values()) else proclitics
    return {clitic for clitic, free_host_count in clitics.items() if detached_counts[clitic] < free_host_count}
