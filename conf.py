"""The static site of the manual and the lessons: sphinx-build . site"""

import gc
import sys

# A page is many small objects, which Python would search for garbage too often.
gc.set_threshold(100_000, 20, 100)
sys.modules.setdefault("rfc3987_syntax", None)  # optional for nbformat, unused, and over a second to load

project = html_title = "gpuedu"
copyright = "gpuedu's authors, under the MIT licence"
extensions = ["myst_nb"]
root_doc = "index"
include_patterns = ["*.md", "docs/*.md", "notebooks/*.ipynb", "exercises/*.ipynb"]
html_theme = "furo"
html_copy_source = False

myst_enable_extensions = ["html_image"]
myst_heading_anchors = 3
nb_execution_mode = "off"  # the lessons have their outputs
nb_merge_streams = True
suppress_warnings = ["misc.highlighting_failure"]  # a %%cuda cell is C++, which Python's lexer cannot read


def _list_only_pages(app, page, template, context, doctree):
    """The theme's side bar shows only the pages' titles, so spare Sphinx from copying all their headings."""
    if toctree := context.get("toctree"):
        context["toctree"] = lambda **options: toctree(**options | {"collapse": True})


def setup(app):
    app.connect("html-page-context", _list_only_pages, priority=400)  # before the theme's, at 500
