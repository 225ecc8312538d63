"""Naming what went wrong with a download."""

from ssl import SSLError

from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadCancelledError,
    DownloadTimeoutError,
    IgnoreRequest,
)
from scrapy.http import Response

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State
from scrapy_forager.pages.urls import without_credentials
from scrapy_forager.policies.lifecycle import Fault

IS_UNCHANGED = "forager_is_unchanged"  # in `meta`: the 304 answers a condition of ours

TOO_LARGE = Reason(Code.TOO_LARGE, "its body is over DOWNLOAD_MAXSIZE")
TOO_LARGE_DECOMPRESSED = Reason(Code.TOO_LARGE, "decompressed, its body is over DOWNLOAD_MAXSIZE")
_NETWORK_ERRORS = (ConnectionError, TimeoutError, SSLError)


class Refusal(IgnoreRequest):
    """A request that one of our middlewares gives up, with what to record about its URL."""

    def __init__(
        self,
        state: State,
        reason: Reason,
        fault: Fault | None = None,
        to_follow: Response | None = None,
        *,
        response: Response | None = None,
        excused: bool = False,
        hop: str | None = None,
        leads_to: str | None = None,
    ) -> None:
        super().__init__(reason)
        self.to_follow = to_follow  # an answer that is withheld, but whose links may be of use
        self.response = response  # the answer that is refused, for its status and headers
        self.excused = excused  # a failure that is no sign of the page's end, however often it comes
        self.hop = hop  # the kind of redirect that is refused
        self.leads_to = leads_to  # its target, if that may be a real page
        self.fault = fault
        self.state = state
        self.reason = reason


class SiteClosed(Refusal):
    """A request that does not wait for its turn, which is far off. Where it can, it is queued again."""

    def __init__(self) -> None:
        super().__init__(
            State.FAILED, Reason(Code.SITE_CLOSED, "it is paused, outside its hours or over its quota")
        )


def blame(error: BaseException) -> Fault | None:
    """What an error counts as against its site; None if the request was given up on our side."""
    if isinstance(error, Refusal):
        return error.fault
    return None if isinstance(error, IgnoreRequest | DownloadCancelledError) else fault_of(error)


def fault_of(error: BaseException) -> Fault:
    if isinstance(error, CannotResolveHostError):
        return Fault.DNS
    if isinstance(error, DownloadTimeoutError | TimeoutError):
        return Fault.TIMEOUT
    # Each download handler wraps the errors of its own TLS library in a general one.
    described = f"{error!r} {error.__cause__!r}"
    signs = ("SSL.Error", "SSLError", "SSL routines", "[SSL", "CertVerification", "VerificationError")
    return Fault.TLS if any(sign in described for sign in signs) else Fault.CONNECTION


def refusal_for(error: BaseException) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, IgnoreRequest) and "DOWNLOAD_MAXSIZE" in str(error):  # Scrapy has no type for it
        return Refusal(State.SKIPPED, TOO_LARGE_DECOMPRESSED)
    if isinstance(error, IgnoreRequest):
        return Refusal(State.SKIPPED, Reason(Code.MIDDLEWARE, without_credentials(str(error))[:200]))
    if isinstance(error, DownloadCancelledError):
        return Refusal(State.SKIPPED, TOO_LARGE)
    if isinstance(error, DownloadTimeoutError):
        return Refusal(State.FAILED, Reason(Code.TIMEOUT, "no whole answer came within DOWNLOAD_TIMEOUT"))
    is_network = type(error).__module__.startswith(("scrapy", "twisted")) or isinstance(
        error, _NETWORK_ERRORS
    )
    # An error's own text can quote a URL with its credentials, so only its type is kept.
    code = Code(fault_of(error)) if is_network else Code.UNREADABLE
    return Refusal(State.FAILED, Reason(code, type(error).__name__))
