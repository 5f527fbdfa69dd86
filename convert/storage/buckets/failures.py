"""Turns a cloud client's exceptions into one line that says what to do and holds no secret."""

import os
import re

from convert.errors import ConvertError, without_credentials

_SECRET_VARIABLE = r"(?i)(?:AWS|AZURE|FSSPEC|GOOGLE|GCS)\w*(?:KEY|SECRET|TOKEN|PASSWORD|STRING)\w*"
_SECRET_NAME = r"\b(?:credential|sig|signature|upload_id|\w*token|\w*key|\w*secret)\w*="
_SECRET_VALUE = rf"(?i)({_SECRET_NAME}|\bBearer |\bSharedKey )([^\s&;,'\"]+)"
_SHORTEST_SECRET = 4
_LONGEST_DETAIL = 300

# The clients share no exception classes, so these patterns match the names of the classes.
_NO_CONNECTION = r"Connect|Timeout|ServiceRequest|ServiceResponse"
_CUT_OFF = r"Payload|IncompleteRead"
_REFUSED = r"Permission|Credential|Authentication|Profile|GoogleAuth"
_REFUSED_IN_WORDS = r"^Forbidden|, 401$|ErrorCode:Auth|connect to account"


class StoreError(ConvertError):
    """A request to a bucket failed.

    This is not an `InputError`, which a guard would take for a damaged file that may be replaced.
    """

    code = "store-failed"


class UnreachableError(StoreError):
    """The cloud did not answer, although the client tried several times."""


def explained(error: Exception, cloud: str, credentials: str, source: str) -> StoreError:
    """Return the error to show for a client's. `credentials` names the variables to set."""
    causes = (error, error.__cause__) if error.__cause__ else (error,)
    kinds = " ".join(kind.__name__ for cause in causes for kind in type(cause).__mro__)
    detail = _detail(error)
    if re.search(_CUT_OFF, kinds):
        return StoreError(f"the download broke off ({detail}); run again", source=source)
    if re.search(_NO_CONNECTION, kinds):
        message = f"cannot reach {cloud} ({detail}); check the network and the endpoint"
        return UnreachableError(message, source=source)
    if re.search(_REFUSED, kinds) or re.search(_REFUSED_IN_WORDS, str(error)):
        message = f"no access to {cloud} ({detail}); check {credentials}, and the account's rights"
        return StoreError(message, source=source)
    return StoreError(f"a request to {cloud} failed ({detail})", source=source)


def _detail(error: Exception) -> str:
    """Return the client's own words as one short line."""
    # Azure goes on with the request's number and the whole answer, signature included.
    text = _without_secrets(str(error)).partition("\nRequestId:")[0]
    text = " ".join(text.split()).rstrip(".!") or type(error).__name__
    return text if len(text) <= _LONGEST_DETAIL else text[:_LONGEST_DETAIL] + "..."


def _without_secrets(message: str) -> str:
    for name, value in os.environ.items():
        if re.fullmatch(_SECRET_VARIABLE, name):
            # A connection string holds a key, which a message may show without the rest.
            for secret in (value.strip(), *(part for _, part in re.findall(_SECRET_VALUE, value))):
                if len(secret) >= _SHORTEST_SECRET:
                    message = message.replace(secret, "***")
    return re.sub(_SECRET_VALUE, r"\1***", without_credentials(message))
