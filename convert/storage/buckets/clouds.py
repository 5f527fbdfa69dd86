"""What differs between the clouds, and their failures as messages that hold no secret."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple

from convert.errors import ConvertError, missing_extra, without_credentials
from convert.limits import MIB

_SECRET_VARIABLE = r"(?i)(?:AWS|AZURE|FSSPEC|GOOGLE|GCS)\w*(?:KEY|SECRET|TOKEN|PASSWORD|STRING)\w*"
_SECRET_VALUE = r"(?i)\b((?:credential|sig|signature|\w*token|\w*key|\w*secret)\w*=)[^\s&;,'\"]+"
_SHORTEST_SECRET = 4


class Cloud(NamedTuple):
    extra: str
    package: str
    upload_options: Callable[[str], dict[str, Any]]  # Given a Content-Type.

    def files(self, scheme: str) -> Any:
        """fsspec keeps one for each process. Its listings would outlast a run."""
        try:
            import_module(self.package)
        except ModuleNotFoundError:
            raise missing_extra(self.extra, self.package) from None
        return import_module("fsspec").filesystem(scheme, use_listings_cache=False)


CLOUDS = {
    # Parts that s3fs sends side by side would go on after it has given the upload up.
    "s3": Cloud(
        "s3", "s3fs", lambda kind: {"ContentType": kind, "chunksize": 8 * MIB, "max_concurrency": 1}
    ),
    "gs": Cloud("gcs", "gcsfs", lambda kind: {"content_type": kind, "chunksize": 8 * MIB}),
    "az": Cloud("azure", "adlfs", lambda kind: {"content_settings": {"content_type": kind}}),
}


class StoreError(ConvertError):
    """No `InputError`, which a guard would take for a damaged file that is fine to replace."""

    code = "store-failed"


@contextmanager
def asking(name: str) -> Iterator[None]:
    """Each client has exceptions of its own."""
    try:
        yield
    except ConvertError:
        raise
    except Exception as error:
        raise StoreError(
            _without_secrets(str(error) or type(error).__name__), source=name
        ) from None


def _without_secrets(message: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_SECRET and re.fullmatch(_SECRET_VARIABLE, name):
            message = message.replace(value.strip(), "***")
    return re.sub(_SECRET_VALUE, r"\1***", without_credentials(message))
