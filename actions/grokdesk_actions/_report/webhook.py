"""Delivers a report to the team's CRM in one request, which is never repeated."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import aiohttp
from pydantic import Field, HttpUrl

from grokdesk import ActionError, Context, Options, OutcomeUnknown, proxy_for

from .rendering import Report

UPLOADED = "The report is saved and in this thread, but"
REJECTED_STATUSES = {301, 307, 308, *range(400, 500)}  # any other answer can follow an effect

HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]
HeaderValue = Annotated[str, Field(pattern=r"^[ -~]*$")]


class Webhook(Options):
    url: HttpUrl = Field(description="Where the report is posted.")
    headers: dict[HeaderName, HeaderValue] = Field(
        default_factory=dict,
        description="Fixed headers. Take secrets from the environment, as `${NAME}`.",
    )
    timeout_seconds: float = Field(default=20, gt=0, description="How long the delivery may take.")

    async def deliver(
        self, ctx: Context, report: Report, tags: Sequence[str], filename: str
    ) -> None:
        body = {
            "title": report.title,
            "markdown": report.markdown,
            "tags": [ctx.workspace.redact(tag) for tag in tags],
            "requester": {"id": ctx.requester.id, "name": ctx.requester.name},
            "thread_link": ctx.thread_link,
            "file": {"name": filename, "base64": b64encode(report.file).decode()},
        }
        # The errors below leave out the URL and the reply, since either can hold a credential.
        try:
            status = await self._post(body, ctx.idempotency_key)
        except (aiohttp.ClientConnectorError, aiohttp.ClientHttpProxyError) as error:
            raise ActionError(
                f"{UPLOADED} the CRM could not be reached, so it was not delivered."
            ) from error
        except TimeoutError as error:
            late = f"{UPLOADED} the CRM did not answer in {self.timeout_seconds:g} s."
            raise OutcomeUnknown(late) from error
        except aiohttp.ClientError as error:
            raise OutcomeUnknown(f"{UPLOADED} the connection to the CRM broke.") from error
        if 200 <= status < 300:
            return
        note = ", a redirect, which is not followed" if 300 <= status < 400 else ""
        answered = f"{UPLOADED} the CRM answered HTTP {status}{note}."
        if status in REJECTED_STATUSES:
            raise ActionError(f"{answered} It was not delivered.")
        raise OutcomeUnknown(answered)

    async def _post(self, body: Mapping[str, Any], key: str) -> int:
        async with aiohttp.request(
            "POST",
            str(self.url),
            json=body,
            headers=self.headers | {"Idempotency-Key": key},
            allow_redirects=False,
            proxy=proxy_for(str(self.url)),
            timeout=aiohttp.ClientTimeout(total=self.timeout_seconds),
        ) as response:
            return response.status
