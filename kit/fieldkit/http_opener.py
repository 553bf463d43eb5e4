"""Making HTTP requests that carry a key."""

import ssl
import urllib.request
from urllib.parse import urlsplit

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def opener_for(url: str) -> urllib.request.OpenerDirector:
    """It has no handler for redirects or errors, so a key goes nowhere else and each status comes back as it is."""
    address = urlsplit(url)
    context = ssl.create_default_context() if address.scheme == "https" else None  # slow, so its requests share one
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler({} if address.hostname in LOOPBACK else None))
    opener.add_handler(urllib.request.UnknownHandler())
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler(context=context))
    return opener
