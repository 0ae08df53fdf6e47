"""Datasets, their cases, and documents."""

from dataclasses import asdict
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Response, UploadFile

from evalcore.api.bodies import plain_body
from evalcore.api.common import Json, OpenWorkspace, Paging, file, found
from evalcore.domain import limits
from evalcore.domain.datasets.datasets import CaseFilter, Dataset, ReadOptions
from evalcore.domain.value import Name, Value
from evalcore.formats.datasets.dataset_export import case_record
from evalcore.formats.tables.reader import Source, refuse_over
from evalcore.workspace import Workspace

router = APIRouter()

_CASES_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/json": {"example": [{"input": "France", "expected": "Paris"}]}},
    }
}


class NewDataset(Value):
    name: Name
    description: str = ""


def dataset_of(workspace: Workspace, key: str | int) -> Dataset:
    return found("dataset", key, workspace.datasets.all(), lambda dataset: dataset.name)


def _record(dataset: Dataset) -> Json:
    parts = {name: getattr(dataset, name) for name in ("id", "name", "description", "size", "blocked")}
    return parts | {"columns": list(dataset.layout.variables)}


def _source(upload: UploadFile, limit: int) -> Source:
    refuse_over(upload.size or 0, limit, "The file")
    return Source(upload.filename or "upload", upload.file.read())


@router.get("/datasets", tags=["Datasets"])
def list_datasets(workspace: OpenWorkspace, paging: Paging) -> Json:
    return paging.of("datasets", workspace.datasets.all(), _record)


@router.post("/datasets", tags=["Datasets"], status_code=201)
def create_dataset(workspace: OpenWorkspace, body: NewDataset) -> Json:
    return _record(workspace.datasets.create(body.name, body.description))


@router.post("/datasets/import", tags=["Datasets"], status_code=201)
def import_dataset(
    workspace: OpenWorkspace,
    file: UploadFile,
    name: Annotated[str | None, Form()] = None,
    input: Annotated[str | None, Form()] = None,
    expected: Annotated[str | None, Form()] = None,
    sheet: Annotated[str | None, Form()] = None,
    encoding: Annotated[str | None, Form()] = None,
    locale: Annotated[str | None, Form()] = None,
    add: Annotated[bool, Form()] = False,
    overwrite: Annotated[bool, Form()] = False,
) -> Json:
    """With the name of an existing dataset, the file's cases replace its own, or with `add` join them."""
    columns = {role: column for role, column in (("input", input), ("expected", expected)) if column}
    options = ReadOptions.parse({"columns": columns, "sheet": sheet, "encoding": encoding, "locale": locale})
    preview, chosen = workspace.datasets.preview_file(
        _source(file, limits.FILE_BYTES), name, options, add=add, overwrite=overwrite
    )
    return _record(workspace.datasets.store(preview, chosen)) | {"notes": preview.notes}


@router.get("/datasets/{dataset}", tags=["Datasets"])
def get_dataset(workspace: OpenWorkspace, dataset: str) -> Json:
    return _record(dataset_of(workspace, dataset))


@router.put("/datasets/{dataset}", tags=["Datasets"])
def describe_dataset(workspace: OpenWorkspace, dataset: str, body: NewDataset) -> Json:
    held = dataset_of(workspace, dataset)
    workspace.datasets.describe(held, body.name, body.description)
    return _record(workspace.datasets.get(held))


@router.delete("/datasets/{dataset}", tags=["Datasets"], status_code=204)
def delete_dataset(workspace: OpenWorkspace, dataset: str) -> None:
    workspace.datasets.delete(dataset_of(workspace, dataset))


@router.get("/datasets/{dataset}/export", tags=["Datasets"])
def export_dataset(
    workspace: OpenWorkspace, dataset: str, format: Literal["json", "csv", "xlsx"] = "json"
) -> Response:
    held = dataset_of(workspace, dataset)
    return file(workspace.datasets.export(held, format), f"dataset-{held.id}", format)


@router.get("/datasets/{dataset}/cases", tags=["Datasets"])
def list_cases(workspace: OpenWorkspace, dataset: str, paging: Paging, search: str = "") -> Json:
    held = dataset_of(workspace, dataset)
    page = workspace.cases.page(held, CaseFilter(search), paging.offset, paging.limit)
    return paging.page("cases", (case_record(saved.case, held.layout) for saved in page.items), page.total)


@router.post("/datasets/{dataset}/cases", tags=["Datasets"], status_code=201, openapi_extra=_CASES_BODY)
def add_cases(workspace: OpenWorkspace, dataset: str, body: Annotated[bytes, Depends(plain_body)]) -> Json:
    """Cases as a JSON file has them."""
    return {"ids": [case.id for case in workspace.cases.append_json(dataset_of(workspace, dataset), body)]}


@router.delete("/datasets/{dataset}/cases/{case_id:path}", tags=["Datasets"], status_code=204)
def delete_case(workspace: OpenWorkspace, dataset: str, case_id: str) -> None:
    held = dataset_of(workspace, dataset)
    workspace.cases.delete(held, [workspace.cases.get(held, case_id).case.id])


@router.get("/documents", tags=["Documents"])
def list_documents(workspace: OpenWorkspace, paging: Paging) -> Json:
    return paging.of("documents", workspace.documents.all(), asdict)


@router.post("/documents", tags=["Documents"], status_code=201)
def add_document(workspace: OpenWorkspace, file: UploadFile, folder: Annotated[str, Form()] = "") -> Json:
    return asdict(workspace.documents.add(_source(file, limits.DOCUMENT_BYTES), folder))


@router.get("/documents/{document_id}", tags=["Documents"])
def get_document(workspace: OpenWorkspace, document_id: str) -> Json:
    document = workspace.documents.get(document_id)
    return asdict(document.info) | {"text": document.text}


@router.delete("/documents/{document_id}", tags=["Documents"], status_code=204)
def delete_document(workspace: OpenWorkspace, document_id: str) -> None:
    workspace.documents.delete(workspace.documents.get(document_id).info.id)
