"""`widemargin inspect`: what a model file holds."""

from widemargin.cli import options, process, terminal

#: More names than this are for `--json`.
MOST_COLUMNS_SHOWN = 50


def inspect(model_file: options.ModelFile, as_json: options.AsJson = False) -> None:
    """Describe a model: its data, its settings, its score and the columns that it needs."""
    with process.importing():
        from widemargin.io.model_file import load
        from widemargin.workflow.summary import describe_model, summarise
        from widemargin.workflow.text import quote_some

    description = describe_model(load(model_file))
    if as_json:
        terminal.say_json(description)
        return
    terminal.say(summarise(description))
    if "columns" in description:
        terminal.say(f"Needs the columns: {quote_some(description['columns'], MOST_COLUMNS_SHOWN)}")
    if "versions" in description:
        versions = ", ".join(f"{name} {number}" for name, number in description["versions"].items())
        terminal.say(f"Made with: {versions}; seed {description['seed']}")
