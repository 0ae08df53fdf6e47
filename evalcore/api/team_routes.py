"""The members of a team."""

from fastapi import APIRouter

from evalcore.api.common import Json, OpenWorkspace, Paging
from evalcore.domain.team.members import Member, Role
from evalcore.domain.value import Value

router = APIRouter(tags=["Members"])


class Membership(Value):
    role: Role


@router.get("/members")
def list_members(workspace: OpenWorkspace, paging: Paging) -> Json:
    return paging.of("members", workspace.members.all(), Member._asdict)


@router.put("/members/{email}")
def set_member(workspace: OpenWorkspace, email: str, body: Membership) -> Json:
    """Adds them, or changes their role."""
    return workspace.members.set(email, body.role)._asdict()


@router.delete("/members/{email}", status_code=204)
def remove_member(workspace: OpenWorkspace, email: str) -> None:
    workspace.members.remove(email)
