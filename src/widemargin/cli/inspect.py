"""`widemargin inspect`: what a model file holds."""

from widemargin.cli import reading

#: More names than this are for `--json`.
MOST_COLUMNS_SHOWN = 50


def inspect(model_file: reading.ModelFile, as_json: reading.AsJson = False) -> None:
    """Describe a model: its data, its settings, its score and the columns that it needs."""
    from widemargin.io.model_file import load
    from widemargin.workflow.summary import describe_model, summarise
    from widemargin.workflow.text import quote_some

    description = describe_model(load(model_file))
    if as_json:
        reading.say_json(description)
        return
    reading.say(summarise(description))
    if "columns" in description:
        reading.say(f"Needs the columns: {quote_some(description['columns'], MOST_COLUMNS_SHOWN)}")
    if "versions" in description:
        versions = ", ".join(f"{name} {number}" for name, number in description["versions"].items())
        reading.say(f"Made with: {versions}; seed {description['seed']}")
