"""Workbooks, new or from a template. Both are written as XML, so that rows can be streamed."""
