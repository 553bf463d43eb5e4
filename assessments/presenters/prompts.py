"""A build's prompts as pages list them, beside those of an earlier build."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice
from typing import Any
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.db.models.functions import Length
from django.http import Http404, QueryDict

from assessments.models import Prompt
from assessments.presenters.diffs import Excerpt, diff_lines, excerpt
from assessments.services import prompts
from boundary.ids import is_id
from fieldkit.builds import MAX_PROMPT_BYTES

PAGE_SIZE = 20
MAX_PROMPTS_INLINE = 10
MAX_CHARACTERS_COMPARED = 2 * MAX_PROMPT_BYTES  # for one page
LINES_PER_PAGE = 1_000


@dataclass(frozen=True)
class PromptRow:
    path: str
    status: str
    url: str
    excerpt: Excerpt | None  # None if it is unchanged, or the page has compared enough


@dataclass(frozen=True)
class PromptComparison:
    team_id: int
    before: Mapping[str, str]  # hashes by path
    after: Mapping[str, str]
    url: str  # of the page that lists them all

    @cached_property
    def differing(self) -> list[str]:
        return sorted(path for path in {*self.before, *self.after} if self.before.get(path) != self.after.get(path))

    @cached_property
    def first_rows(self) -> list[PromptRow]:
        return self.rows(self.differing[:MAX_PROMPTS_INLINE])

    @property
    def left_out(self) -> int:
        return len(self.differing[MAX_PROMPTS_INLINE:])

    def status(self, path: str) -> str:
        if path not in self.before:
            return "New" if self.before else ""
        if path not in self.after:
            return "Removed"
        return "Unchanged" if self.before[path] == self.after[path] else "Changed"

    def rows(self, paths: Sequence[str]) -> list[PromptRow]:
        compared = self._few_enough([path for path in paths if self.status(path) != "Unchanged"])
        before, after = ({path: side[path] for path in compared if path in side} for side in (self.before, self.after))
        excerpts = {
            change.path: excerpt(diff_lines(change.before, change.after))
            for change in prompts.changes(self.team_id, before, after)
        }
        return [
            PromptRow(path, self.status(path), f"{self.url}?{urlencode({'path': path})}", excerpts.get(path))
            for path in paths
        ]

    def _hashes(self, path: str) -> list[str]:
        return [side[path] for side in (self.before, self.after) if path in side]

    def _few_enough(self, paths: list[str]) -> list[str]:
        """The first of these, up to the amount of text that one page compares."""
        hashes = {sha256 for path in paths for sha256 in self._hashes(path)}
        lengths = dict(
            Prompt.objects.filter(team=self.team_id, sha256__in=hashes).values_list("sha256", Length("text"))
        )
        totals = accumulate(sum(lengths[sha256] for sha256 in self._hashes(path)) for path in paths)
        return [path for path, total in zip(paths, totals, strict=True) if total <= MAX_CHARACTERS_COMPARED]

    def page_context(self, query: QueryDict) -> dict[str, Any]:
        """For `parts/prompt_pages.html`: a page of the prompts with those that differ first, or the one at `path`."""
        if "path" in query:
            return self._one_prompt(query.get("path", ""), query.get("page", ""))
        paths = [*self.differing, *sorted(self.after.keys() - set(self.differing))]
        page = Paginator(paths, PAGE_SIZE).get_page(query.get("page"))
        return {"prompts": self, "page": page, "prompt_rows": self.rows(list(page))}

    def _one_prompt(self, path: str, page_number: str) -> dict[str, Any]:
        hashes = self._hashes(path)
        if not hashes:
            raise Http404
        texts = prompts.load_texts(self.team_id, hashes)
        context = {"prompts": self, "path": path, "status": self.status(path), "sha256": hashes[-1]}
        context["text"] = texts[hashes[-1]]
        if self.status(path) == "Changed":
            number = max(int(page_number), 1) if is_id(page_number) else 1
            start = (number - 1) * LINES_PER_PAGE
            lines = list(islice(diff_lines(texts[hashes[0]], texts[hashes[1]]), start, start + LINES_PER_PAGE + 1))
            has_next = len(lines) > LINES_PER_PAGE
            context["lines"] = lines[:LINES_PER_PAGE]
            # Counting the lines would mean making them all.
            context["page"] = Paginator(range(number + has_next), 1).page(number)
        return context
