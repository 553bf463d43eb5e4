"""Pushing a build with its results, and the builds that a decision covers."""

from datetime import datetime
from typing import Any, BinaryIO, Literal, cast

from django.utils import timezone
from ninja import File, Router, UploadedFile
from ninja.pagination import paginate
from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from assessments.models import CoveredBuild
from assessments.presenters.push import next_page, summarise
from assessments.services import builds, prompts
from assessments.services import push as pushing
from assessments.services.pushed_runs import PushedFile, PushedModel
from assessments.services.validity import Stage
from evidence import library
from fieldkit.builds import MAX_PROMPTS
from fieldkit.documents import BadFileError, Tools
from fieldkit.files.parsing import MB
from fieldkit.own_formats import ToolsFile
from fieldkit.tools.lists import read_lists
from readygate.api.access import ApiRequest, operation
from readygate.api.assessments import READING, WRITING, get_assessment_or_404
from readygate.api.errors import ApiError, describe_faults
from readygate.api.gate import MAX_FILES, PromptHashes
from readygate.api.pagination import ItemPage, Listing, Pagination
from readygate.api.schemas import Id, Line, Name, StrictBody, absolute_url
from teams.models import Member, Scope

MAX_MODELS = 20
MAX_RESULT_FILES = 90
MAX_PUSH_BYTES = 64 * MB

router = Router(tags=["Builds"])


class ToolList(StrictBody):
    server: Line = Field(default="", description="The MCP server that listed them, if one did.")
    list: Any = Field(description="JSON in any tool format.")


class ToolLists(StrictBody):
    tools: list[ToolList] = Field(max_length=MAX_FILES, description="They are merged.")
    exclude: list[str] = Field(default=[], description="Tools that this deployment does not offer the model.")

    def read(self) -> Tools:
        return read_lists([(source.server, source.list) for source in self.tools], set(self.exclude))


class BuildParts(ToolLists):
    prompts: PromptHashes = {}


class DescribedBuild(BaseModel):
    build: str = Field(description="Its fingerprint, which a result file can name.")
    tools: dict[str, Any] = Field(description="The merged list, as a `readygate-tools/1` file.")


class ModelBuild(ToolLists):
    id: Name
    prompts: dict[str, str] = Field(default={}, max_length=MAX_PROMPTS, description="Each one's text, by path.")
    changed_at: AwareDatetime | None = Field(default=None, description="When the build's files last changed.")


class PushBody(StrictBody):
    system: Name
    stage: Stage = "production"
    commit: Line = ""
    preview: bool = False
    replace: bool = False
    models: list[ModelBuild] = Field(min_length=1, max_length=MAX_MODELS)
    result_models: list[Name | None] = []


class ModelStatus(BaseModel):
    model: str
    build: str = Field(description="Its fingerprint.")
    status: pushing.Status
    reasons: list[str] = Field(description="Why the gate would say no, and what to do.")
    notes: list[str]
    needs: list[str] = Field(description="The kinds of run that a routine change lacks.")
    url: str | None = Field(
        description="The assessment's page or, for a change that needs a signature, its submit page."
    )


class PushAnswer(BaseModel):
    system: str
    stage: Stage
    preview: bool
    status: pushing.Status = Field(description="The worst of the models'. The gate says yes after the first two.")
    summary: str = Field(description="Markdown: each status, and what differs from the signed build.")
    models: list[ModelStatus]


class BuildCoverage(BaseModel):
    build: str = Field(description="Its fingerprint.")
    how: Literal["admitted", "kept"]
    tools: list[str] = Field(description="Their fingerprints.")
    prompts: dict[str, str] = Field(description="Each one's SHA-256, by path.")
    stages: list[Stage]
    since: datetime
    kept_until: datetime | None
    ended_at: datetime | None = Field(description="Set if a result failed on it, or a reviewer withdrew it.")
    ended_because: str


class BuildPage(ItemPage[BuildCoverage]):
    pass


class SignedBuild(BaseModel):
    system: str
    model: str
    build: str = Field(description="The fingerprint of its allowed tools and its prompts.")
    tools: list[str] = Field(description="The allowed tools' names.")
    exclude: list[str] = Field(description="The forbidden and withheld ones, for `readygate.toml`.")
    prompts: dict[str, str] = Field(description="Each one's SHA-256, by path.")
    routine_runs: list[str] = Field(description="The kinds of run that admit a prompt edit. Empty without the term.")


@router.post("builds", **operation([Scope.GATE, Scope.READ, Scope.WRITE], {200: DescribedBuild}))
def describe_build(request: ApiRequest, parts: BuildParts) -> DescribedBuild:
    """Merge tool lists as `readygate tools` does, and give the build's fingerprint. Nothing is stored."""
    tools = parts.read()
    build = builds.make_build([tool.fingerprint for tool in tools.tools], parts.prompts)
    return DescribedBuild(build=build.sha256, tools=ToolsFile.of(tools).model_dump(by_alias=True))


@router.post("push", **operation(WRITING, {200: PushAnswer}))
def push_builds(request: ApiRequest, push: File[UploadedFile], results: File[list[UploadedFile]] = []) -> PushAnswer:  # noqa: B006
    """Send each model's build, and any result files, in one step. It is what `readygate push` calls.

    The part `push` is a JSON file: `system`, `models` and optionally `stage`, `commit`, `preview`, `replace` and
    `result_models`. Each model has `id`, `tools` and `exclude` as in `POST builds`, `prompts` as each one's text by its
    path, and `changed_at`, before which no new run may have started. `result_models` has, for each part named
    `results`, null or the model that its runs are of.
    """
    member, now = request.auth, timezone.now()
    body = _parse(push)
    if len(results) > MAX_RESULT_FILES:
        raise ApiError("too_large", f"A push takes {MAX_RESULT_FILES} result files at most.")
    if body.result_models and len(body.result_models) != len(results):
        raise ApiError("invalid", "result_models: It must have an entry for each result file.")
    models = [_read_model(member, model, now) for model in body.models]
    files, unread = [], []
    for file, model in zip(results, body.result_models or [None] * len(results), strict=True):
        try:
            files.append(PushedFile(library.add_file(member, file.name or "", cast(BinaryIO, file), now), model or ""))
        except BadFileError as error:
            unread.append(f"{library.clean_label(file.name or '')}: {error}")
    pushed = pushing.Push(body.system, models, files, body.stage, body.commit, body.preview, body.replace, unread)
    outcomes = pushing.push(member, pushed, timezone.now())
    return PushAnswer(
        system=body.system,
        stage=body.stage,
        preview=body.preview,
        status=pushing.worst(outcomes),
        summary=summarise(body.system, outcomes),
        models=[
            ModelStatus(
                model=outcome.model.id,
                build=outcome.model.build.sha256,
                status=outcome.status,
                reasons=outcome.reasons,
                notes=outcome.notes,
                needs=outcome.needs,
                url=absolute_url(next_page(outcome)) if outcome.assessment else None,
            )
            for outcome in outcomes
        ],
    )


def _parse(file: UploadedFile) -> PushBody:
    if (file.size or 0) > MAX_PUSH_BYTES:
        raise ApiError("too_large", f"The builds are over {MAX_PUSH_BYTES // MB} MB together.")
    try:
        return PushBody.model_validate_json(file.read())
    except ValidationError as error:
        faults = [fault | {"loc": ("part", *fault["loc"])} for fault in error.errors()]
        raise ApiError("invalid", describe_faults(faults)) from None


def _read_model(member: Member, model: ModelBuild, now: datetime) -> PushedModel:
    tools = model.read()
    if not tools.complete:
        raise ApiError("refused", f"The tool list of {model.id} is only one page of a longer one.")
    try:
        hashes = prompts.store_prompts(member, model.prompts, now)
    except prompts.KeyInPromptError as error:
        raise ApiError("held_back", str(error)) from None
    build = builds.make_build([tool.fingerprint for tool in tools.tools], hashes)
    return PushedModel(model.id, build, tools, model.exclude, model.changed_at)


@router.get("assessments/{id}/build", **operation(READING, {200: SignedBuild}))
def get_signed_build(request: ApiRequest, id: Id) -> SignedBuild:
    """The build that its latest decision was signed for, with all that a `readygate.toml` must agree with."""
    assessment = get_assessment_or_404(request, id)
    if assessment.decision is None:
        raise ApiError("not_found", "Nothing has been signed for this assessment.")
    frozen, allowed = assessment.decision.frozen, builds.allowed_tools(assessment.decision)
    return SignedBuild(
        system=frozen.system_slug,
        model=frozen.model,
        build=builds.make_build(allowed, frozen.content.prompts).sha256,
        tools=[tool.name for tool in frozen.content.tools if tool.definition.fingerprint in allowed],
        exclude=[tool.name for tool in frozen.content.tools if tool.definition.fingerprint not in allowed],
        prompts=frozen.content.prompts,
        routine_runs=frozen.routine_runs,
    )


@router.get("assessments/{id}/builds", **operation(READING, {200: BuildPage}))
@paginate(Pagination)
def list_builds(request: ApiRequest, id: Id) -> Listing:
    """The builds that its latest decision has admitted, or kept from the one before, newest first."""
    assessment = get_assessment_or_404(request, id)
    covered = CoveredBuild.objects.filter(decision=assessment.decision_id or 0).select_related("build").order_by("-pk")
    return Listing(covered, lambda page: [_serialize(one) for one in page])


def _serialize(covered: CoveredBuild) -> BuildCoverage:
    return BuildCoverage(
        build=covered.build_id,
        how="kept" if covered.kept_until else "admitted",
        tools=covered.build.tools,
        prompts=covered.build.prompts,
        stages=covered.stages,
        since=covered.since,
        kept_until=covered.kept_until,
        ended_at=covered.ended_at,
        ended_because=covered.ended_because,
    )
