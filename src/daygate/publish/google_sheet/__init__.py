"""Publishing to a Google Sheet."""

from daygate.publish.google_sheet.destination import GoogleSheetDestination

__all__ = ["GoogleSheetDestination"]
