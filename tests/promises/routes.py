"""The HTTP API, as one line for each route, field and reply that a client may rely on."""

import tempfile
from pathlib import Path

from regretless import experiments
from regretless._server.app import application


def _description():
    with tempfile.TemporaryDirectory() as folder:
        experiment = experiments.Experiment.create(Path(folder, "shop.db"), ["old", "new"])
        with experiment, application(experiment, token=None, max_body=1) as guard:
            return guard.app.openapi()


def _fields(schema, models, before=""):
    if "$ref" in schema:
        schema = models[schema["$ref"].rpartition("/")[2]]
    if before and "type" in schema:
        yield f"{before} may be {schema['type']}"
    for option in schema.get("anyOf", ()):
        yield from _fields(option, models, before)
    if isinstance(schema.get("items"), dict):
        yield from _fields(schema["items"], models, f"{before}[]")
    for name, inner in schema.get("properties", {}).items():
        yield from _fields(inner, models, f"{before}.{name}".removeprefix("."))


def lines():
    described = _description()
    models = described["components"]["schemas"]
    for path, methods in described["paths"].items():
        for method, route in methods.items():
            yield (name := f"{method.upper()} {path}")
            bodies = {"takes": route.get("requestBody", {}), **route["responses"]}
            for role, body in bodies.items():
                schema = body.get("content", {}).get("application/json", {}).get("schema", {})
                yield from (f"{name} {role}: {field}" for field in _fields(schema, models))
                if role == "takes" and schema:
                    model = models[schema["$ref"].rpartition("/")[2]]
                    yield f"{name} needs {', '.join(model.get('required', ()))}"
