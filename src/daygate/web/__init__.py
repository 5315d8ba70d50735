"""The web page of `daygate serve`. It shows the project, and changes nothing in it."""

from daygate.web.server import serving_page

__all__ = ["serving_page"]
