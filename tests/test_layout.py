"""What import-linter cannot see."""

import ast
import re
from collections import defaultdict

from django.urls import get_resolver

from tests.needs import ROOT

LAYERS = ["invrss_site", "surveys", "localization", "guideline"]
TEMPLATES = {"editor": 1, "collection": 1, "guideline": 3} | dict.fromkeys(
    ("connections", "dashboards", "live", "localization", "robots", "studies", "tracking", "verdicts"), 2
)
ABOVE_EVERYTHING = ("invrss_site/urls.py", "invrss_site/operations/")


def sources():
    return (path for layer in LAYERS for path in (ROOT / layer).rglob("*.py") if "migrations" not in path.parts)


def test_no_two_classes_have_one_name():
    homes = defaultdict(list)
    for path in sources():
        for node in ast.parse(path.read_text()).body:
            # Django finds each command by this name.
            if isinstance(node, ast.ClassDef) and node.name != "Command":
                homes[node.name].append(str(path.relative_to(ROOT)))
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def address_layers(patterns, layer):
    for each in patterns:
        if hasattr(each, "url_patterns"):
            package = getattr(each.urlconf_module, "__name__", "").partition(".")[0]
            yield from address_layers(each.url_patterns, LAYERS.index(package) if package else layer)
        elif each.name:
            yield each.name, layer


def test_no_layer_names_an_address_of_a_higher_one():
    layer_of = dict(address_layers(get_resolver().url_patterns, len(LAYERS)))
    files = [(path, LAYERS.index(path.relative_to(ROOT).parts[0])) for path in sources()]
    files += [
        (path, TEMPLATES.get(path.relative_to(ROOT).parts[1], 0)) for path in (ROOT / "templates").rglob("*.html")
    ]
    named = [
        (str(path.relative_to(ROOT)), name)
        for path, layer in files
        for name in re.findall(r"""(?:\{% url |reverse\(|redirect\(|_URL = )['"]([\w-]+)['"]""", path.read_text())
        if layer_of.get(name, 0) > layer and not str(path.relative_to(ROOT)).startswith(ABOVE_EVERYTHING)
    ]
    assert len(layer_of) > 50 and named == []
