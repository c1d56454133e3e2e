"""Calls the daemon, and holds each request and answer to docs/openapi.yaml."""

import http.client
import json
from urllib.parse import urlencode

import jsonschema
import wire
import yaml
from harness import PATIENCE, ROOT

DOCUMENT = yaml.safe_load((ROOT / "docs" / "openapi.yaml").read_text())
OPERATIONS = {
    (method.upper(), path): operation
    for path, item in DOCUMENT["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}


def resolved(node):
    if "$ref" not in node:
        return node
    *_, kind, name = node["$ref"].split("/")
    return DOCUMENT["components"][kind][name]


def objects_in(node, place):
    """Each schema that lists members, with a name such as Job.waiting."""
    if "properties" in node:
        yield place, node
    if "items" in node:
        yield from objects_in(node["items"], place)
    for name, member in node.get("properties", {}).items():
        yield from objects_in(member, f"{place}.{name}")


PLACES = {
    id(schema["properties"]): place
    for name, top in DOCUMENT["components"]["schemas"].items()
    for place, schema in objects_in(top, name)
}


class Client:
    """The document lets later releases add members. Here, one that it does not list is a fault."""

    def __init__(self, herd):
        self.herd = herd
        self.succeeded = set()  # Operations.
        self.members = set()  # Those of the objects that were met,
        self.filled = set()  # and those that had a value.
        self._streams = []
        standard = jsonschema.Draft202012Validator

        def properties(validator, listed, instance, schema):
            yield from standard.VALIDATORS["properties"](validator, listed, instance, schema)
            if not isinstance(instance, dict):
                return
            if "additionalProperties" not in schema and (extra := instance.keys() - listed.keys()):
                yield jsonschema.ValidationError(f"{sorted(extra)} is not documented")
            elif place := PLACES.get(id(listed)):
                self.members |= {f"{place}.{name}" for name in listed}
                self.filled |= {
                    f"{place}.{name}" for name, it in instance.items() if it not in (None, [], {})
                }

        strict = jsonschema.validators.extend(standard, {"properties": properties})
        self._validator = strict(DOCUMENT, format_checker=standard.FORMAT_CHECKER)

    def check(self, value, schema):
        if fault := jsonschema.exceptions.best_match(
            self._validator.evolve(schema=schema).iter_errors(value)
        ):
            raise AssertionError(f"{fault.json_path}: {fault.message[:500]}")
        return value

    def __call__(self, method, path, id=None, body=None, *, status=200, port=None, token=None, **query):
        """The answer: JSON as a value, a stream as an iterator of those, and anything else as bytes."""
        operation = OPERATIONS[method, path]
        if status == 200:
            self.succeeded.add((method, path))
            self._check_request(operation, query, body)

        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
        if not port:
            connection.sock = wire.connect(self.herd)
        target = f"{path.format(id=id)}?{urlencode(query)}"
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        connection.request(method, target, None if body is None else json.dumps(body), headers)
        response = connection.getresponse()
        self._streams.append(response)
        assert response.status == status, response.read()

        described = resolved(
            operation["responses"].get(str(status)) or operation["responses"][f"{status // 100}XX"]
        )
        for name, header in described.get("headers", {}).items():
            self.check(json.loads(response.headers[name]), header["schema"])
        kind = response.headers.get_content_type()
        content = described["content"][kind]
        if kind == "text/event-stream":
            lines = (line.removeprefix(b"data: ") for line in response if line.startswith(b"data: "))
            return (self.check(json.loads(line), content["x-data"]) for line in lines)
        return (
            self.check(json.load(response), content["schema"])
            if kind == "application/json"
            else response.read()
        )

    def _check_request(self, operation, query, body):
        parameters = {it["name"]: it for it in map(resolved, operation.get("parameters", []))}
        for name, value in query.items():
            self.check(value, parameters[name]["schema"])
        if body is not None:
            self.check(body, operation["requestBody"]["content"]["application/json"]["schema"])

    def close(self):
        for stream in self._streams:
            stream.close()
