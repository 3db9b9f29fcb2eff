"""What the manual's reference takes from the running library."""

import os
import pkgutil
import re

import griffe

# Typer reads this as it loads. Its boxes do not survive a browser's fonts.
os.environ["TYPER_USE_RICH"] = "0"

SECTION = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
ENTRY = re.compile(r"^(\w.*?)(?: : (.*))?$\n?((?:    .*\n?)*)", re.MULTILINE)
SESSION = re.compile(r"^>>> .*(\n.+)*", re.MULTILINE)


class MarkdownDocstrings(griffe.Extension):
    """Griffe's own reader of NumPy's style guesses defaults and types, and often wrongly."""

    def on_instance(self, *, obj, **_):
        if not obj.docstring:
            return
        text = obj.docstring.value
        # The estimators' docstrings get their shared parts on import.
        if obj.is_class and any("with_shared_docs" in str(one.value) for one in obj.decorators):
            text = pkgutil.resolve_name(obj.path).__doc__
        obj.docstring.value = SESSION.sub(r"```pycon\n\g<0>\n```", with_lists(text))


def with_lists(docstring):
    text, *sections = SECTION.split(docstring)
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        is_prose = title in {"Examples", "Notes"}
        text += f"**{title}**\n\n{body if is_prose else ENTRY.sub(as_item, body)}"
    return text


def as_item(entry):
    names, kind, meaning = entry.groups()
    return f"- `{names}`{f' ({kind})' if kind else ''}{f': {meaning.strip()}' if meaning else ''}\n"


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
