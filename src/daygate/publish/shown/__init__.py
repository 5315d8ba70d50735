"""An edition as its readers see it, worked out once for every destination to draw.

Everything comes from the edition's own tables, so a part of an edition has its own totals and charts.
"""
