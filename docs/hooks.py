"""What the manual's reference takes from the running library."""

import os
import pkgutil
import re

import griffe

# Typer reads this as it loads. Its boxes do not survive a browser's fonts.
os.environ["TYPER_USE_RICH"] = "0"

SESSION = re.compile(r"^>>> .*(\n.+)*", re.MULTILINE)


class FinishedDocstrings(griffe.Extension):
    def on_class_instance(self, *, cls, **_):
        """The estimators' docstrings get their shared parts on import, which the source lacks."""
        if any(one.callable_path.endswith("with_shared_docs") for one in cls.decorators):
            cls.docstring.value = pkgutil.resolve_name(cls.path).__doc__

    def on_instance(self, *, obj, **_):
        """Outside a section of examples, Markdown would take a session for a quotation."""
        if obj.docstring and "Examples\n---" not in obj.docstring.value:
            obj.docstring.value = SESSION.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)


def on_page_markdown(markdown, *, page, **_):
    """Append each command's `--help` to the page of commands."""
    if page.file.src_uri != "reference/commands.md":
        return markdown
    from typer.main import get_command
    from typer.testing import CliRunner

    from widemargin.cli.app import app

    for name in get_command(app).commands:
        shown = CliRunner().invoke(
            app, [name, "--help"], catch_exceptions=False, prog_name="widemargin"
        )
        markdown += f"\n## {name}\n\n```text\n{shown.stdout}```\n"
    return markdown
