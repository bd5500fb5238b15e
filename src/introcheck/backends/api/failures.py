"""The ways in which servers say that something went wrong."""

import json
import re
from typing import Any

FILTERED = ("content_filter", "content_policy_violation", "invalid_prompt")
MODERATED = re.compile("moderat|flagged", re.IGNORECASE)
# Rate limits are called quotas too, so that word alone will not do.
NO_QUOTA = re.compile(
    "insufficient.(quota|credits|balance|funds)|credit balance|billing_hard_limit|out of credits", re.IGNORECASE
)


def out_of_quota(status: int, body: str) -> bool:
    return status == 402 or bool(NO_QUOTA.search(body))


def correct_status(response: Any) -> None:
    """A hook for the HTTP client, which retries by status: an error inside a 200 gets one, and no quota no retry."""
    response.read()
    if response.status_code == 200 and (error := _error_within(response.content)):
        code = error.get("code") if isinstance(error, dict) else None
        response.status_code = code if code in (402, 403) else 502
    if response.status_code >= 400 and out_of_quota(response.status_code, response.text):
        response.headers["x-should-retry"] = "false"


def complaint(body: Any) -> str:
    if isinstance(body, list) and body:
        return complaint(body[0])
    if isinstance(body, dict):
        if inner := body.get("message") or body.get("error"):
            return complaint(inner)
        return "a reply ended in an error" if "choices" in body else str(body)
    return " ".join(str(body).split())


def _error_within(content: bytes) -> Any:
    try:
        body = json.loads(content)
        broken = [
            each for each in body.get("choices") or [] if each.get("error") or each.get("finish_reason") == "error"
        ]
        return body.get("error") or (broken and (broken[0].get("error") or "error"))
    except (ValueError, AttributeError, TypeError):
        return None  # not a chat completion, as the caller will find
