"""Build the manual with ``sphinx-build -W docs build/manual``.

The pages are plain Markdown, so that they also read well in the repository. This file adds what
Markdown cannot say: the table of contents, a page for each public name, and the links to those.
"""

import inspect
import re
from pathlib import Path

from docutils import nodes
from sphinx.addnodes import pending_xref

import skbnswarm

DOCS = Path(__file__).parent
MODULES = [skbnswarm, skbnswarm.baselines, skbnswarm.metrics, skbnswarm.datasets, skbnswarm.search]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
    if callable(getattr(module, name))
}
FULL_NAMES = {full_name.rpartition(".")[2]: full_name for full_name in PUBLIC}

project = "skbnswarm"
release = skbnswarm.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc"]
html_theme = "furo"
html_show_copyright = False
smartquotes = False
default_role = "py:obj"
myst_heading_anchors = 3
autodoc_typehints = "none"
numpydoc_show_class_members = False

CLASS_PAGE = """\
.. autoclass:: {name}
   :members:
   :inherited-members: BaseEstimator, BaseCrossValidator, _MetadataRequester, object
"""


def write_api_pages(app):
    folder = DOCS / "generated"
    folder.mkdir(exist_ok=True)
    for page in folder.glob("*.rst"):
        page.unlink()
    for name, thing in PUBLIC.items():
        title = name.removeprefix("skbnswarm.")
        body = CLASS_PAGE if inspect.isclass(thing) else ".. autofunction:: {name}\n"
        text = f"{title}\n{'=' * len(title)}\n\n{body.format(name=name)}"
        (folder / f"{name}.rst").write_text(text, encoding="utf-8")


def skip_routing_methods(app, what, name, member, skip, options):
    """scikit-learn adds these to every estimator, and documents them itself."""
    return True if re.fullmatch(r"set_\w+_request", name) else None


def add_contents(app, page, source):
    """The front page is the README. Each table under its "Manual" is a part of the contents."""
    if page == "index":
        readme = (DOCS.parent / "README.md").read_text(encoding="utf-8")
        # A link to a file outside the manual keeps only its text.
        text = re.sub(r"\[([^]]+)\]\((?!docs/|http|#)[^)]+\)", r"\1", readme)
        source[0] = text.replace("](docs/", "](")
        for table in re.findall(r"(?:^\|.*\n)+", readme.partition("## Manual")[2], re.M):
            caption = table.split("|")[1].strip()
            source[0] += toctree(re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", table, re.M), caption)
    elif page == "api":
        source[0] += toctree([f"generated/{name}" for name in PUBLIC])


def toctree(pages, caption=""):
    options = [":hidden:", f":caption: {caption}"] if caption else [":hidden:"]
    return "\n".join(["", "```{toctree}", *options, "", *pages, "```", ""])


def link_public_names(app, doctree):
    """Turn a public name in backticks, such as `compare`, into a link to its page."""
    if app.env.docname == "command-line":  # There it names a command.
        return
    for literal in list(doctree.findall(nodes.literal)):
        name = FULL_NAMES.get(literal.astext().partition("(")[0].rpartition(".")[2])
        if name and isinstance(literal.parent, nodes.paragraph):
            link = pending_xref(refdomain="py", reftype="obj", reftarget=name)
            literal.replace_self(link)
            link += literal


def unlink_scikit_learn(app, env, node, text):
    """An inherited docstring links to scikit-learn's own guide. Keep the text."""
    return text if "docstring of sklearn." in (node.source or "") else None


def setup(app):
    app.connect("builder-inited", write_api_pages)
    app.connect("autodoc-skip-member", skip_routing_methods)
    app.connect("source-read", add_contents)
    app.connect("doctree-read", link_public_names)
    app.connect("missing-reference", unlink_scikit_learn)
