"""How an FMC says no."""

from simulator.server import Response


class RefusalError(Exception):
    def __init__(self, status: int, description: str) -> None:
        super().__init__(description)
        error = {"category": "FRAMEWORK", "messages": [{"description": description}], "severity": "ERROR"}
        self.response = Response.json({"error": error}, status)


def not_found() -> RefusalError:
    return RefusalError(404, "The resource was not found.")


def whole_number(name: str, text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise RefusalError(400, f"Invalid value for {name}.")
    return int(text)
