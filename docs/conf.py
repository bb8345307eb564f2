"""The manual as a site: `make site`.

The site's root is the repository's, so that the pages' links hold in both. The README is its first
page, and the order of the README's links is the order of the navigation.
"""

import inspect
import re
from importlib import metadata
from pathlib import Path

import fanfold

ROOT = Path(__file__).resolve().parents[1]

project, release = "fanfold", metadata.version("fanfold")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs", "docs/**"]
html_theme, html_title, html_show_copyright = "furo", f"fanfold {release}", False
myst_heading_anchors = 4
default_role = "literal"
autodoc_typehints, autodoc_member_order = "none", "bysource"
napoleon_use_ivar = True
suppress_warnings = ["misc.highlighting_failure"]  # Some examples leave parts out.


def setup(app):
    app.connect("source-read", _complete)
    app.connect("autodoc-skip-member", _is_inherited_routing)
    app.connect("autodoc-process-docstring", _keep_underscores, priority=900)
    app.connect("autodoc-process-docstring", _name_references, priority=901)
    app.connect("build-finished", _write_index)


def _complete(app, page, source):
    def unlink_folder(link):
        return link[1] if ((ROOT / page).parent / link[2]).is_dir() else link[0]

    source[0] = re.sub(r"\[([^]]+)\]\(([^)#]+)\)", unlink_folder, source[0])
    if page == root_doc:
        linked = re.findall(r"\]\((docs/[^)#]+)\.md", source[0])
        rest = sorted(app.env.found_docs - {root_doc, "CHANGELOG", "docs/api"})
        pages = "\n".join(dict.fromkeys([*linked, *rest, "docs/api", "CHANGELOG"]))
        source[0] += f"\n```{{toctree}}\n:hidden:\n{pages}\n```\n"
    elif page == "docs/api":
        source[0] += "".join(map(_reference, dir(fanfold)))


def _reference(name):
    if inspect.isclass(getattr(fanfold, name)):
        return f"\n.. autoclass:: fanfold.{name}\n   :members:\n   :undoc-members:\n"
    return f"\n.. autofunction:: fanfold.{name}\n"


def _is_inherited_routing(app, what, name, *_):
    return True if re.fullmatch(r"set_\w+_request", name) else None


def _keep_underscores(app, what, name, thing, options, lines):
    """In reStructuredText `scores_` is a link, where scikit-learn means a fitted attribute."""
    for number, line in enumerate(lines):
        if not line.lstrip().startswith((">>>", "...")):
            lines[number] = re.sub(r"(`+[^`]*`+_?)|(?<=[a-z])_\b", lambda m: m[1] or r"\_", line)


def _name_references(app, what, name, thing, options, lines):
    """Each docstring numbers its references from 1, and all share a page."""
    label = re.sub(r"\W", "-", name)
    lines[:] = [
        re.sub(r"(?:(?<=\.\. )|(?=\[\d+\]_))\[(\d+)\]", rf"[#{label}-\1]", line) for line in lines
    ]


def _write_index(app, error):
    Path(app.outdir, "index.html").write_text(
        '<meta http-equiv="refresh" content="0; README.html">'
    )
