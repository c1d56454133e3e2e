"""The JSON Schema of sweep files, held to the reader: both take the same files, keys and fixed values."""

import copy
import json
import re

import pytest
import yaml
from harness import ROOT, shared
from jsonschema import Draft7Validator
from sweeps import write

SCHEMA = json.loads((ROOT / "share" / "sweep.schema.json").read_text())
DEFINITIONS = SCHEMA["definitions"]

NATIVE = {"command": ["echo", "${args}"], "metric": {"name": "loss"}, "parameters": {"x": {"values": [1, 2]}}}
NNI = {
    "trialCommand": "true",
    "trialConcurrency": 1,
    "searchSpace": {"x": {"_type": "choice", "_value": [1, 2]}},
    "tuner": {"name": "TPE"},
    "trainingService": {"platform": "local"},
}
LEGACY = {
    "trainingServicePlatform": "local",
    "trialConcurrency": 1,
    "searchSpacePath": "space.json",
    "tuner": {"builtinTunerName": "TPE"},
    "trial": {"command": "true"},
    "localConfig": {},
}


def native_with(text):
    return NATIVE | yaml.safe_load(text)


def nni_with(text):
    return NNI | yaml.safe_load(text)


# Each mapping of the schema, files that have one, and where.
STOPPING = ["asha", "hyperband", "median", "curve_fitting, max_iter: 9"]
MAPPINGS = {
    "native": ([NATIVE], ""),
    "parameter": ([NATIVE], "parameters.x"),
    "condition": (
        [native_with("parameters: {x: {min: 1, max: 4}, y: {value: 1, when: {x: {min: 2}}}}")],
        "parameters.y.when.x",
    ),
    "objective": ([NATIVE], "metric"),
    "budget": ([native_with("{method: bohb, budget: {name: epochs, max: 9}}")], "budget"),
    "repeats": ([native_with("repeats: {values: [1, 2]}")], "repeats"),
    "stopping": ([native_with(f"early_terminate: {{type: {kind}}}") for kind in STOPPING], "early_terminate"),
    "followed": (
        [native_with("early_terminate: {type: asha, metric: {name: loss}}")],
        "early_terminate.metric",
    ),
    "resources": ([native_with("resources: {}")], "resources"),
    "slurm": ([native_with("slurm: {}")], "slurm"),
    "nni": ([NNI], ""),
    "nni_service": ([NNI], "trainingService"),
    "nni_algorithm": ([nni_with("assessor: {name: Medianstop}")], "tuner assessor"),
    "nni_parameter": ([NNI], "searchSpace.x"),
    "nni_legacy": ([LEGACY], ""),
    "nni_legacy_trial": ([LEGACY], "trial"),
    "nni_legacy_cards": ([LEGACY], "localConfig"),
}


def faults(document):
    return [f"{error.json_path}: {error.message}" for error in Draft7Validator(SCHEMA).iter_errors(document)]


def check(herd, document, status=None):
    """All that the reader says of `document`."""
    (herd.work / "space.json").write_text(json.dumps(NNI["searchSpace"]))
    return herd("sweep", "--check", write(herd, "sweep.json", json.dumps(document)), status=status).stderr


def with_keys(document, path, keys):
    """A copy in which the mapping at the dotted `path` also has `keys`, unless it had them."""
    mapping = changed = copy.deepcopy(document)
    for name in filter(None, path.split(".")):
        mapping = mapping[name]
    mapping.update(keys | mapping)
    return changed


def suggested(complaint):
    """The names in `use a, b or c`."""
    found = re.search(r"use (.*)", complaint)
    return set(re.split(", | or ", found[1])) if found else set()


def test_the_printed_schema_is_valid_and_describes_every_key(herd):
    assert herd.json("schema") == SCHEMA
    Draft7Validator.check_schema(SCHEMA)
    for name in MAPPINGS:
        for key, rule in DEFINITIONS[name]["properties"].items():
            while "description" not in rule:
                path, rule = rule["$ref"].split("/")[1:], SCHEMA
                for step in path:
                    rule = rule[step]
            assert rule["description"].endswith("."), key


def test_the_examples_and_samples_are_valid():
    files = [*ROOT.glob("examples/*/sweep.y*ml"), *ROOT.glob("examples/*/config.yml")]
    files += shared("samples").glob("*/config.yml")
    assert len(files) >= 5
    assert {file: found for file in files if (found := faults(yaml.safe_load(file.read_text())))} == {}


def test_the_sweep_files_of_the_docs_are_valid():
    """A fragment is laid over the smallest whole file."""
    checked = 0
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")]:
        for block in re.findall(r"```ya?ml\n(.*?)```", page.read_text(), re.DOTALL):
            part = yaml.safe_load(block)
            for name, whole in [("native", NATIVE), ("nni", NNI)]:
                if isinstance(part, dict) and part.keys() & DEFINITIONS[name]["properties"].keys():
                    rest = {key: whole[key] for key in whole if key != "metric" or "metrics" not in part}
                    assert faults(rest | part) == [], f"{page.name}:\n{block}"
                    checked += 1
    assert checked >= 10


def test_the_configs_that_come_with_nni_are_valid_if_they_load(herd):
    corpus = shared("nni-corpus")
    rows = [line.split("\t") for line in (corpus / "INDEX.tsv").read_text().splitlines()[1:]]
    invalid = {}
    for file in (corpus / row[0] for row in rows):
        found = faults(yaml.safe_load(file.read_text()))
        if found and herd("sweep", "--check", file, status=None).returncode == 0:
            invalid[file] = found
    assert rows and invalid == {}


@pytest.mark.parametrize("name", MAPPINGS)
def test_the_schema_and_the_reader_have_the_same_keys(herd, name):
    documents, paths = MAPPINGS[name]
    keys = DEFINITIONS[name]["properties"].keys()
    unknown_everywhere, known = set(keys), set()
    for document in documents:
        assert faults(document) == []
        for path in paths.split(" "):
            complaints = check(herd, with_keys(document, path, dict.fromkeys(keys)))
            unknown_everywhere &= set(re.findall(r"(\w+): unknown key", complaints))
            complaint = check(herd, with_keys(document, path, {"qqqqqqqq": 1}))
            assert "qqqqqqqq: unknown key" in complaint
            known |= suggested(complaint)
    assert unknown_everywhere == set()
    assert known <= keys


@pytest.mark.parametrize("name", ["nni", "nni_service", "nni_algorithm"])
def test_nnis_keys_are_also_taken_in_snake_case(name):
    for key, rule in DEFINITIONS[name]["properties"].items():
        snake = re.sub("([A-Z])", r"_\1", key).lower()
        if snake != key and "legacy" not in rule.get("description", ""):
            assert DEFINITIONS[name]["patternProperties"][f"^{snake}$"]["$ref"].endswith(f"/{key}")


def test_the_schema_has_the_keys_of_mappings_whose_errors_list_none():
    for stems, names in [
        ("native/*", "^(?!nni)"),
        ("native/early_terminate", "stopping|followed"),
        ("nni/keys", "nni"),
    ]:
        source = "".join(file.read_text() for file in (ROOT / "src" / "formats").glob(f"{stems}.cpp"))
        taken = set(re.findall(r'(?:take\w*|require|_at)\(\s*(?:keys, |inner, )?"(\w+)"', source))
        keys = {key for name in MAPPINGS if re.match(names, name) for key in DEFINITIONS[name]["properties"]}
        assert taken and taken <= keys


@pytest.mark.parametrize(
    ("document", "rule"),
    [
        (native_with("method: qqqqqqqq"), DEFINITIONS["native"]["properties"]["method"]),
        (native_with("early_terminate: qqqqqqqq"), DEFINITIONS["stopping_type"]),
        (native_with("metric: {name: loss, goal: qqqqqqqq}"), DEFINITIONS["goal"]),
        (native_with("metric: {name: loss, use: qqqqqqqq}"), DEFINITIONS["objective"]["properties"]["use"]),
        (
            native_with("parameters: {x: {distribution: qqqqqqqq}}"),
            DEFINITIONS["parameter"]["properties"]["distribution"],
        ),
        (
            nni_with("searchSpace: {x: {_type: qqqqqqqq, _value: [1]}}"),
            DEFINITIONS["nni_parameter"]["properties"]["_type"],
        ),
    ],
)
def test_the_schema_and_the_reader_have_the_same_fixed_values(herd, document, rule):
    assert suggested(check(herd, document, status=2)) == set(rule["enum"])


def test_both_take_these(herd):
    for text in [
        "{method: grid, parameters: {x: {min: 0, max: 1, step: 0.5}, y: {value: null}, z: {expr: 2 * x}}}",
        "parameters: {x: {min: 1e-5, max: 1e-1, distribution: log_uniform_values, flag: --learning-rate}}",
        "parameters: {g: {parameters: {x: {distribution: q_normal, mu: -1, sigma: 2, q: 0.5}}}}",
        "parameters: {x: {values: [a, b], probabilities: [0.9, 0.1]}, y: {value: 1, when: {x: [a]}}}",
        "{command: [sleep, 1], entity: me, project: mine, controller: {type: local}}",
        "{metric: [{name: a, target: 0.1}, {name: b, goal: maximize}], constraints: c <= 2}",
        "{repeats: 3, first: [{x: 1}], max_duration: 1h30m}",
        "early_terminate: {type: hyperband, max_iter: 27, s: 2}",
        "resources: {gpu_ids: [0, 1], vram: 25%, mem: 1.5GiB, time: '1-00:00:00', fence: 'on', priority: -1}",
    ]:
        check(herd, native_with(text), status=0)
        assert faults(native_with(text)) == []


def test_both_refuse_typical_mistakes(herd):
    mistakes = [
        native_with(text)
        for text in [
            "trials: 20",
            "gpus: 1",
            "run_cap: 0",
            "method: asha",
            "method: hyperband",
            "metric: loss",
            "metric: {name: acc, goal: max}",
            "metrics: [{name: acc}]",
            "max_duration: 3600",
            "constraints: [latency = 20]",
            "early_terminate: {min_iter: 3}",
            "early_terminate: {type: asha, eta: 1}",
            "resources: {gpus: 0.5}",
            "resources: {vram: 8}",
            "resources: {memory: 8G}",
            "parameters: {}",
            "parameters: {x: [1, 2]}",
            "parameters: {x: 3}",
            "parameters: {x: {values: 3}}",
            "parameters: {x: {min: 1}}",
            "parameters: {x: {min: low, max: high}}",
            "parameters: {x: {values: [1], min: 1, max: 2}}",
            "parameters: {x: {min: 1, max: 9, q: 2}}",
            "parameters: {x: {min: 0.1, max: 1, distribution: loguniform}}",
            "parameters: {x: {min: 0, max: 1, distribution: log_uniform_values}}",
            "parameters: {g: {parameters: {x: {vaules: [1]}}}}",
        ]
    ]
    mistakes += [
        nni_with(text)
        for text in [
            "maxTrialNum: 5",
            "tuner: TPE",
            "tuner: {name: TPE, classArgs: {optimize_mode: max}}",
            "trainingService: {platform: remote}",
            "searchSpace: {x: {_type: quniform, _value: [0, 1]}}",
            "searchSpace: {x: [0, 1]}",
        ]
    ]
    mistakes += [
        {key: whole[key] for key in whole if key != left} for whole in (NATIVE, NNI) for left in whole
    ]
    for document in mistakes:
        check(herd, document, status=2)
        assert faults(document), document
