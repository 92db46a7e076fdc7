"""The pull request that a GitHub Actions job runs for, and who has approved it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.parse import urljoin, urlsplit
from urllib.request import Request, urlopen

from fsguard.errors import ConfigError, GuardError

MAX_PAGES = 100
_MAX_PAGE_BYTES = 32 << 20
_TIMEOUT_SECONDS = 30

# A comment, or a review that is not yet sent, leaves a person's earlier answer standing.
_ANSWERS = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
_NEEDS_ACCESS = "Give the job a token with the permission `pull-requests: read`."
_TRY_AGAIN = "Run the job again later."


class GitHubError(GuardError):
    """GitHub could not say who has approved, so there is no verdict."""

    code = "github_failed"
    exit_code = 6


class PullRequest(NamedTuple):
    base: str
    head: str
    reviews_url: str
    token: str

    def approved_by(self, approvers: Iterable[str]) -> list[str]:
        """Those of `approvers` whose last answer approves the head commit."""
        listed = {name.removeprefix("@").lower() for name in approvers}
        approves: dict[str, bool] = {}
        try:
            # They come oldest first. A deleted account's review has no user.
            for review in self._reviews() if listed else ():
                if review["user"] and review["state"] in _ANSWERS:
                    answer = (review["state"], review["commit_id"])
                    approves[review["user"]["login"]] = answer == ("APPROVED", self.head)
            return [name for name, yes in approves.items() if yes and name.lower() in listed]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            message = "GitHub's answer is not a list of reviews."
            raise GitHubError(message, next_step=_TRY_AGAIN) from error

    def _reviews(self) -> Iterator[Any]:
        url = f"{self.reviews_url}?per_page=100"
        for _ in range(MAX_PAGES):
            body, links = self._get(url)
            if not isinstance(page := json.loads(body), list):
                raise TypeError(page)
            yield from page
            following = re.search(r'<([^<>]*)>;\s*rel="next"', links)
            if following is None:
                return
            url = urljoin(url, following[1])
            if urlsplit(url)[:2] != urlsplit(self.reviews_url)[:2]:
                message = "The next page of reviews is on another host, which gets no token."
                raise GitHubError(message, next_step="Check GITHUB_API_URL.")
        raise GitHubError(
            f"The pull request is past the limit of {MAX_PAGES} pages of reviews.",
            next_step="Open a new one.",
        )

    def _get(self, url: str) -> tuple[bytes, str]:
        request = Request(url, headers={"Accept": "application/vnd.github+json"})
        if self.token:
            request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
                return response.read(_MAX_PAGE_BYTES), response.headers.get("Link", "")
        except HTTPError as error:
            with error:
                raise _refusal(error) from error
        except (OSError, HTTPException) as error:
            message = f"GitHub cannot be reached: {getattr(error, 'reason', error)}."
            raise GitHubError(message, next_step=_TRY_AGAIN) from error


def pull_request(environ: Mapping[str, str]) -> PullRequest:
    try:
        with open(environ["GITHUB_EVENT_PATH"], "rb") as file:
            event = json.load(file)["pull_request"]
        api, repository = environ["GITHUB_API_URL"].rstrip("/"), environ["GITHUB_REPOSITORY"]
        url = f"{api}/repos/{repository}/pulls/{event['number']:d}/reviews"
        base, head = (str(event[end]["sha"]) for end in ("base", "head"))
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise ConfigError(
            f"This is not a GitHub Actions job for a pull request ({error!r}).",
            code="no_pull_request",
            next_step="Run it on pull_request and pull_request_review events, or give a range.",
        ) from error
    return PullRequest(base, head, url, environ.get("GITHUB_TOKEN", "").strip())


def _refusal(error: HTTPError) -> GitHubError:
    limited = error.headers.get("x-ratelimit-remaining") == "0" or "retry-after" in error.headers
    if error.code == 429 or (error.code == 403 and limited):
        return GitHubError("GitHub's rate limit is used up.", next_step=_TRY_AGAIN)
    return GitHubError(
        f"GitHub answered {error.code} {error.reason} when asked for the reviews.",
        next_step=_NEEDS_ACCESS if error.code in (401, 403, 404) else _TRY_AGAIN,
    )
