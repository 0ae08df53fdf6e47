"""Datasets: creating, importing, linking, exporting and deleting them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from evalcore.domain import limits
from evalcore.domain.datasets.datasets import ColumnRole, Dataset, Link, ReadOptions
from evalcore.domain.datasets.fields import Schema
from evalcore.domain.errors import ConflictError, InputError
from evalcore.domain.text import unused_name
from evalcore.domain.tracks.query_keys import revealed
from evalcore.domain.value import valid_name
from evalcore.formats.datasets.choice_columns import with_choices, with_letters
from evalcore.formats.datasets.dataset_export import export_dataset
from evalcore.formats.datasets.field_sheets import with_fields
from evalcore.formats.datasets.importing import Imported, cases_of, noting_shared_documents
from evalcore.formats.datasets.keeping import kept_layout
from evalcore.formats.datasets.mapping import map_columns
from evalcore.formats.datasets.mixed_missions import with_missions
from evalcore.formats.datasets.recalled import recalled
from evalcore.formats.tables.reader import Source, read_table
from evalcore.formats.tables.table import Table
from evalcore.store import benchmarks, cases, datasets, documents, unedited
from evalcore.store.database import Transaction
from evalcore.workspace.collector import in_bulk
from evalcore.workspace.datasets.changes import Changes, plan_changes
from evalcore.workspace.datasets.documents import with_attachments
from evalcore.workspace.home import Home
from evalcore.workspace.keys import without_query_keys
from evalcore.workspace.team.access import needs

DatasetKey = Dataset | int | str

_PROBED = 40


def key_of(dataset: DatasetKey) -> int | str:
    return dataset.id if isinstance(dataset, Dataset) else dataset


@dataclass(frozen=True)
class Preview:
    """A file as it would be stored. Storing a preview is the only way to import."""

    imported: Imported
    changes: Changes
    into: Dataset | None
    link: Link | None = None

    @property
    def notes(self) -> list[str]:
        return [*filter(None, (*self.imported.notes, self.changes.about_edits))]


@needs("editor", admin=("fetch", "mirror"))
class Datasets:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._database = home.database

    def all(self) -> list[Dataset]:
        with self._database.read() as db:
            return datasets.listed(db)

    def get(self, dataset: DatasetKey) -> Dataset:
        with self._database.read() as db:
            return datasets.get(db, key_of(dataset))

    def find(self, name: str) -> Dataset | None:
        with self._database.read() as db:
            return datasets.find(db, name.strip())

    def create(self, name: str, description: str = "") -> Dataset:
        with self._database.write() as db:
            return datasets.get(db, datasets.create(db, valid_name(name), description))

    def find_or_create(self, name: str) -> Dataset:
        return self.find(name) or self.create(name)

    def describe(self, dataset: DatasetKey, name: str, description: str) -> None:
        with self._database.write() as db:
            datasets.describe(db, datasets.get(db, key_of(dataset)).id, valid_name(name), description)

    def delete(self, dataset: DatasetKey) -> None:
        """Past runs keep the cases they ran with."""
        with self._database.write() as db:
            dataset_id = datasets.get(db, key_of(dataset)).id
            benchmarks.refuse_if_used(db, "dataset", lambda benchmark: benchmark.dataset_id == dataset_id)
            datasets.delete(db, dataset_id)
            cases.drop_unused(db)

    def export(self, dataset: DatasetKey, file_format: str = "json") -> bytes:
        with self._database.read() as db, in_bulk():
            found = datasets.get(db, key_of(dataset))
            return export_dataset(found, (saved.case for saved in cases.every(db, found.id)), file_format)

    def set_examples(self, dataset: DatasetKey, document_ids: list[str]) -> None:
        """Example documents are kept with a dataset and never sent."""
        with self._database.write() as db:
            known = documents.by_ids(db, document_ids)
            datasets.set_examples(
                db,
                datasets.get(db, key_of(dataset)).id,
                tuple(document_id for document_id in document_ids if document_id in known),
            )

    def import_file(
        self,
        path: str | os.PathLike[str],
        name: str | None = None,
        *,
        sheet: str | None = None,
        encoding: str | None = None,
        header_row: int | None = None,
        missions: bool | None = None,
        first_choice: int | None = None,
        locale: str | None = None,
        add: bool = False,
        overwrite: bool = False,
        fields: Sequence[str] = (),
        line_items: Sequence[str] = (),
        attachments: Sequence[str | os.PathLike[str]] = (),
        **columns: str,
    ) -> Dataset:
        """Import a file, or with an http(s) address link to it. `columns` are such as `input="question"`."""
        choices = {"sheet": sheet, "encoding": encoding, "header_row": header_row, "missions": missions}
        options = ReadOptions.parse(
            {
                "columns": columns,
                "fields": fields,
                "line_items": line_items,
                "first_choice": first_choice,
                "locale": locale,
                **choices,
            }
        )
        options = with_attachments(self._home, options, attachments)
        return self.store(*self.preview_file(path, name, options, add=add, overwrite=overwrite))

    def preview_file(
        self,
        path: str | os.PathLike[str] | Source,
        name: str | None,
        options: ReadOptions,
        *,
        add: bool = False,
        overwrite: bool = False,
    ) -> tuple[Preview, str]:
        """The preview, and the name to store it under. A dataset of that name is imported into."""
        url = path if isinstance(path, str) and path.startswith(("http://", "https://")) else None
        source = path if isinstance(path, Source) else self.fetch(url) if url else Source.of_file(Path(path))
        chosen = valid_name(name if name is not None else Path(source.name).stem)
        table, into = self.read(source, options), self.find(chosen)
        options = recalled(table, options, into.layout) if into else options
        preview = self.preview(table, options, source.name, into, url, add=add, overwrite=overwrite)
        changes = preview.changes
        if name is None and changes.removed and not changes.unchanged:
            raise InputError(
                f"A dataset named '{chosen}' already exists, with other cases. "
                f"Give another name or, to replace its cases, give '{chosen}' as the name."
            )
        return preview, chosen

    def fetch(self, url: str) -> Source:
        return _fetched(url)

    def read(self, source: Source, options: ReadOptions) -> Table:
        with in_bulk():
            return read_table(source, options)

    def preview(
        self,
        table: Table,
        options: ReadOptions,
        file_name: str,
        into: Dataset | None,
        url: str | None = None,
        *,
        mirror: bool = False,
        add: bool = False,
        overwrite: bool = False,
    ) -> Preview:
        """A `mirror` or a link takes the file as it is; otherwise cases keep what it has no column for."""
        with self._database.read() as db, in_bulk():
            into = datasets.get(db, into.id) if into else None
            if add and (url or (into and into.link)):
                raise InputError("A linked dataset holds only what its link does, so nothing can be added.")
            schema = into.layout.fields if into else Schema()
            table = with_fields(with_missions(table, options), options, Schema() if mirror or url else schema)
            table, settled = with_choices(table, options)
            mapping = map_columns(table, settled, file_name)
            table = with_letters(table, mapping, options)
            earlier = cases.workload(db, cases.Selection(into.id)).sample if into and add else []
            imported = cases_of(table, mapping, documents.listed(db), schema, options, earlier)
            if not options.attachments:
                imported = noting_shared_documents(imported, earlier)
            existing = cases.every_packed(db, into.id) if into else ()
            covers = None if mirror or url else imported.covers
            if covers and options.missions is not None:
                covers = covers._replace(parts={*covers.parts, "mission"})
            before = unedited.of_dataset(db, into.id) if into else {}
            changes = plan_changes(
                existing,
                imported.cases,
                covers,
                before,
                imported.layout.fields,
                is_added=add,
                overwrite=overwrite or not covers,
            )
        if into and add:
            refuse_overflow(into, len(changes.added))
            imported = replace(imported, layout=into.layout.joined(imported.layout))
        elif into and covers and (changes.changed or changes.unchanged):
            imported = replace(imported, layout=kept_layout(into.layout, imported.layout, covers))
        # The columns are pinned, so that one renamed in the source is an error and not a new guess.
        pinned: dict[ColumnRole, str] = {
            role: name for role, name in mapping.columns.items() if role in ("input", "expected")
        }
        link = (
            Link(url=url.strip(), options=options.but(columns=pinned | options.columns, sheet=table.sheet))
            if url
            else None
        )
        return Preview(imported, changes, into, link)

    def holding(self, preview: Preview) -> Dataset | None:
        """The newest dataset that has most of a file's cases, going by some of them."""
        added = preview.changes.added
        some = {packed.id: packed.case.input_key() for _, packed in added[:: len(added) // _PROBED + 1]}
        with self._database.read() as db:
            for dataset in (dataset for dataset in datasets.listed(db) if not dataset.link):
                held = cases.by_ids(db, dataset.id, some).items()
                if 2 * sum(saved.case.input_key() == some[case_id] for case_id, saved in held) > len(some):
                    return dataset
        return None

    def store(self, preview: Preview, name: str = "", origin: str | None = None) -> Dataset:
        imported, changes = preview.imported, preview.changes
        link = preview.link and without_query_keys(self._home, preview.link)
        if link and link != (preview.into and preview.into.link):
            self._home.access.require("admin")
        with self._database.write() as db, in_bulk():
            if preview.into is None:
                dataset_id = datasets.create(db, valid_name(name), imported.description)
                examples = documents.by_ids(db, imported.example_documents)
                datasets.set_examples(
                    db,
                    dataset_id,
                    tuple(
                        example_document
                        for example_document in imported.example_documents
                        if example_document in examples
                    ),
                )
            elif datasets.get(db, dataset_id := preview.into.id).revision != preview.into.revision:
                raise ConflictError(
                    "The dataset changed after the preview was made. Look at the preview again."
                )
            cases.retire(
                db, [saved.version for saved in (*changes.removed, *(old for _, _, old in changes.changed))]
            )
            cases.move(db, [(saved.version, at) for at, saved in changes.unchanged if saved.position != at])
            cases.add(
                db,
                dataset_id,
                [*changes.added, *((at, case) for at, case, _ in changes.changed)],
                imported.layout.fields,
            )
            if not changes.is_added:
                unedited.forget(db, dataset_id)
                unedited.note(db, dataset_id, changes.unedited)
            datasets.set_link(db, dataset_id, link)
            datasets.mark_changed(db, dataset_id, imported.layout, origin)
            return datasets.get(db, dataset_id)

    def refresh(self, dataset: DatasetKey) -> Changes | None:
        """Read a linked dataset's source again. None for a dataset that has no link."""
        found = self.get(dataset)
        if found.link is None:
            return None
        try:
            url, options = found.link.url, found.link.options
            source = _fetched(revealed(url, self._home.secrets.of_address(url)))
            preview = self.preview(self.read(source, options), options, source.name, found, found.link.url)
        except InputError as error:
            raise InputError(f"The source of the dataset '{found.name}' cannot be used. {error}") from None
        self.store(replace(preview, link=found.link))
        return preview.changes

    def unlink(self, dataset: DatasetKey) -> None:
        with self._database.write() as db:
            datasets.set_link(db, datasets.get(db, key_of(dataset)).id, None)

    def unused_name(self, name: str) -> str:
        return unused_name(
            name[: limits.NAME_LENGTH - 10].strip() or "Cases", {dataset.name for dataset in self.all()}
        )

    def mirror(
        self, path: Path, name: str | None, options: ReadOptions, attached: Sequence[Path] = ()
    ) -> Dataset:
        """The dataset of a benchmark file. One that was edited or imported by hand is never overwritten."""
        source = Source.of_file(path)
        try:
            table = self.read(source, options)
            # Benchmarks that read one file in the same way share its dataset.
            expected = map_columns(table, options).columns.get("expected")
            way = options.but(recorded=(), needs_expected=True, attachments=(), renamed={}).stored()
            origin = " ".join(map(str, [path.resolve(), way, expected, *map(Path.resolve, attached)]))
            while True:
                with self._database.read() as db:
                    into, taken = (
                        datasets.mirroring(db, origin),
                        {dataset.name for dataset in datasets.listed(db)},
                    )
                preview = self.preview(table, options, source.name, into, mirror=True)
                # Another command may be loading the same file; what it stored is then the start.
                with suppress(ConflictError):
                    return self.store(preview, unused_name(name or path.stem, taken), origin)
        except InputError as error:
            way = (
                error.option
                and f" Name it under 'dataset', as in {{file: {path.name}, {error.option}: ...}}."
            )
            raise InputError(f"{path.name}: {error}{way}") from None


def _fetched(url: str) -> Source:
    from evalcore.formats.datasets.link import fetch

    return fetch(url.strip())


def editable(db: Transaction, dataset: DatasetKey) -> Dataset:
    found = datasets.get(db, key_of(dataset))
    if found.link:
        raise InputError(
            "This dataset follows a linked source, which would overwrite the change. "
            "Edit the source, or unlink it."
        )
    return found


def refuse_overflow(dataset: Dataset, more: int) -> None:
    if dataset.size + more > limits.CASES:
        raise InputError(f"A dataset holds {limits.CASES:,} cases at most.")
