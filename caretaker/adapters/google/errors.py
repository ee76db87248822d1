"""Say what a Google Cloud client's failure means for the operator."""

from collections.abc import Iterator
from contextlib import contextmanager

from caretaker.domain.errors import SetupError, Unavailable


@contextmanager
def explained(what: str) -> Iterator[None]:
    from google.api_core import exceptions
    from google.auth.exceptions import GoogleAuthError

    try:
        yield
    except GoogleAuthError as error:
        raise SetupError(
            f"No Google credentials work for {what} ({str(error)[:100]}). "
            "Run `gcloud auth application-default login`, or unset PROJECT_ID to stay on this machine."
        ) from None
    except exceptions.NotFound:
        raise SetupError(f"{what} does not exist. Create it, or correct its name.") from None
    except (exceptions.Forbidden, exceptions.Unauthorized) as error:
        raise SetupError(f"Access to {what} was refused: {error.message} Grant this account a role on it.") from None
    except (exceptions.GoogleAPIError, OSError) as error:
        raise Unavailable(f"{what} did not answer: {str(error)[:300] or 'timed out'}") from None
