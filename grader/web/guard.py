"""Lets in only requests that have the token, name this machine, and come from our own pages."""

import ipaddress
import secrets
import socket
from urllib.parse import urlsplit

from flask import Response, abort, request, session

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # The rest of the policy is in each page.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
ANY_ADDRESS = ("0.0.0.0", "::")


class Guard:
    def __init__(self, host: str) -> None:
        self.host, self.token = host, secrets.token_urlsafe(24)
        # Other users can read a browser's command line, so the token that goes there works once.
        self.launch_token: str | None = secrets.token_urlsafe(24)

    def admit(self) -> None:
        if not self._is_our_name(urlsplit(f"//{request.host}").hostname or ""):
            abort(403, "This server does not answer to that host name.")
        has_token = self._has_token()
        origin, site = request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site", "none")
        follows_a_link = has_token and request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
        if origin not in (None, f"http://{request.host}") or (
            site not in ("none", "same-origin") and not follows_a_link
        ):
            abort(403, "Requests from other sites are refused.")
        if has_token:
            session["admitted"] = True
        elif not session.get("admitted") or (request.method not in ("GET", "HEAD") and not origin):
            abort(403, "Open the address that `grade review` printed. Its token is new at every start.")

    def _has_token(self) -> bool:
        given = (request.args.get("token") or request.headers.get("Authorization", "").removeprefix("token ")).encode()
        if self.launch_token and secrets.compare_digest(given, self.launch_token.encode()):
            self.launch_token = None
            return True
        return secrets.compare_digest(given, self.token.encode())

    def _is_our_name(self, name: str) -> bool:
        """Another site can point its own name at this machine, and would then count as our origin."""
        listens_everywhere = self.host in ANY_ADDRESS
        try:
            return name == self.host or ipaddress.ip_address(name).is_loopback or listens_everywhere
        except ValueError:
            return name in ("localhost", self.host.lower()) or (
                listens_everywhere and name == socket.gethostname().lower()
            )


def add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    return response
