"""Pairs the USFM books of several translations by book, chapter and verse."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from hf_xlnmt.corpora.headings import ReadOptions
from hf_xlnmt.corpora.paratext import Project, Verse, find_project, read_verses
from hf_xlnmt.corpora.tables import NumberedRow, Table
from hf_xlnmt.corpora.versification import VerseId, VerseMapping, read_custom_mapping, read_scheme_mapping

UNKNOWN_BOOK_NUMBER = 999


def open_scripture_tables(split_by_path: Mapping[Path, str], options: ReadOptions) -> list[Table]:
    """Make a table of each split's books, with a column for each language and a row for each verse.

    Verses that any translation joins in a range share a row. A row's number is its first verse in the usual BBCCCVVV
    notation, so that 44002038 is Acts 2:38.

    Raises:
        ValueError: If a split has books in only one language, or has one book twice in a language.
    """
    books_by_split: dict[str, dict[Project, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path, split in split_by_path.items():
        books_by_split[split][find_project(path, options)].append(path)
    return [_create_table(split, paths_by_project) for split, paths_by_project in books_by_split.items()]


def _create_table(split: str, paths_by_project: Mapping[Project, Sequence[Path]]) -> Table:
    names = [str(paths[0] if len(paths) == 1 else project.directory) for project, paths in paths_by_project.items()]
    name = " + ".join(names)
    languages = list(dict.fromkeys(project.language for project in paths_by_project))
    if len(languages) < 2:
        raise ValueError(
            f"{name}: the USFM books are all in {languages[0]}. Add the other language's project or books. If a "
            "project's language is wrong, correct it with --columns DIRECTORY=LANG."
        )
    mappings = _read_mappings(list(paths_by_project))
    verses_by_language: dict[str, list[Verse]] = {language: [] for language in languages}
    path_by_book: dict[tuple[str, str], Path] = {}  # by language and book code
    first_ids: dict[VerseId, VerseId] = {}  # the number of each original verse in the first translation that has it
    for project, paths in paths_by_project.items():
        for path in paths:
            for verse in read_verses(path, project.encoding):
                book = verse.ids[0].book
                other_path = path_by_book.setdefault((project.language, book), path)
                if other_path != path:
                    raise ValueError(f"{other_path} and {path} are both {book} in {project.language}. Leave one out.")
                original_ids = [
                    original_id for verse_id in verse.ids for original_id in mappings[project].get(verse_id, [verse_id])
                ]
                verses_by_language[project.language].append(Verse(original_ids, verse.text))
                for original_id in original_ids:
                    first_ids.setdefault(original_id, verse.ids[0])
    rows = _align_verses(verses_by_language, first_ids)
    # As in a translation memory, a project's region seldom marks a different language.
    return Table(name, split, rows.__iter__, languages, has_declared_languages=True, is_translation_memory=True)


def _read_mappings(projects: Sequence[Project]) -> dict[Project, VerseMapping]:
    """Return each project's mapping to the original verses. If all are numbered alike, none is needed."""
    custom_mappings = [read_custom_mapping(project.directory) for project in projects]
    has_one_scheme = len({project.scheme for project in projects}) == 1
    if has_one_scheme and all(mapping == custom_mappings[0] for mapping in custom_mappings):
        return {project: {} for project in projects}
    return {
        project: read_scheme_mapping(project.scheme, project.directory) | custom_mapping
        for project, custom_mapping in zip(projects, custom_mappings, strict=True)
    }


def _align_verses(
    verses_by_language: Mapping[str, Sequence[Verse]], first_ids: Mapping[VerseId, VerseId]
) -> list[NumberedRow]:
    """Return a row for each group of overlapping verses. A language that lacks part of the group has no cell."""
    group_by_id = _group_verse_ids(verse for verses in verses_by_language.values() for verse in verses)
    verses_by_group: dict[VerseId, dict[str, list[Verse]]] = defaultdict(lambda: defaultdict(list))
    for language, verses in verses_by_language.items():
        for verse in verses:
            verses_by_group[group_by_id[verse.ids[0]][0]][language].append(verse)
    rows = []
    for group_id, group_verses in verses_by_group.items():
        group = group_by_id[group_id]
        cells = []
        for language in verses_by_language:
            covered_ids = {verse_id for verse in group_verses[language] for verse_id in verse.ids}
            is_complete = len(covered_ids) == len(group)
            cells.append(" ".join(verse.text for verse in group_verses[language]) if is_complete else None)
        row_number = min(_get_row_number(first_ids[verse_id]) for verse_id in group)
        rows.append(NumberedRow(row_number, list(verses_by_language), cells))
    return sorted(rows, key=lambda row: row.number)


def _group_verse_ids(verses: Iterable[Verse]) -> dict[VerseId, list[VerseId]]:
    """Return the connected component of each id, where the ids of one verse are connected."""
    group_by_id: dict[VerseId, list[VerseId]] = {}
    for verse in verses:
        group = group_by_id.setdefault(verse.ids[0], [verse.ids[0]])
        for verse_id in verse.ids[1:]:
            other_group = group_by_id.setdefault(verse_id, [verse_id])
            if other_group is not group:
                other_group, group = sorted((other_group, group), key=len)
                group += other_group
                group_by_id.update(dict.fromkeys(other_group, group))
    return group_by_id


def _get_row_number(verse_id: VerseId) -> int:
    from usfmtc.reference import books  # slow to import

    book_number = books[verse_id.book] + 1 if verse_id.book in books else UNKNOWN_BOOK_NUMBER
    return book_number * 1_000_000 + verse_id.chapter * 1000 + verse_id.verse
