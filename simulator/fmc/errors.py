"""The error responses of the FMC API."""

from simulator.server import Response


class RefusalError(Exception):
    """Raised to refuse a request. `response` is what the client gets."""

    def __init__(self, status: int, description: str) -> None:
        super().__init__(description)
        error = {"category": "FRAMEWORK", "messages": [{"description": description}], "severity": "ERROR"}
        self.response = Response.json({"error": error}, status)


def not_found() -> RefusalError:
    """Return the refusal for a path that names nothing."""
    return RefusalError(404, "The resource was not found.")


def whole_number(name: str, text: str) -> int:
    """Return the value of a parameter as a number, or refuse the request if it is not one."""
    if not (text.isascii() and text.isdigit()):
        raise RefusalError(400, f"Invalid value for {name}.")
    return int(text)
