"""Schemathesis on the OpenAPI document, against a real server that has data."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from django.urls import resolve

from invrss_site.accounts.models import Scope
from tests.invrss_site.who_may import WHO_MAY

pytestmark = pytest.mark.faults

FURNISH = """
import json
from surveys import models
from invrss_site.accounts import keys
from invrss_site.accounts.models import Scope
from tests.invrss_site.furnishing import furnish
site = models.Site.objects.create(name="Head office", slug="office")
values = furnish(site)
print(json.dumps([values, {scope: keys.create_key(site, scope, "test") for scope in Scope.values}], default=str))
"""


def configuration(document, values, keys):
    """Each call gets a key that may make it and the ids of real objects, so that it gets past the door."""
    lines = []
    for path, operations in document["paths"].items():
        real = {name: values[name] for name in re.findall(r"{(\w+)}", path)}
        rule = WHO_MAY[resolve(path.format(**real)).url_name]
        for method in operations:
            allowed = rule[method != "get"] if isinstance(rule, tuple) else rule
            scope = next(scope for scope in Scope.values if f"{scope} key" in allowed)
            fixed = ", ".join(f'"path.{name}" = {json.dumps(value)}' for name, value in real.items())
            lines += [
                "[[operations]]",
                f'include-name = "{method.upper()} {path}"',
                f'headers = {{ Authorization = "Bearer {keys[scope]}" }}',
                f"parameters = {{ {fixed} }}",
            ]
    return "\n".join(lines)


def test_no_generated_call_gives_a_500_or_an_answer_unlike_the_document(installation):
    installation.invrss("setup")
    values, keys = json.loads(installation.invrss("shell", "--no-imports", "-c", FURNISH).stdout)
    installation.start()
    document = installation.call("/api/schema")[1]
    (installation.folder / "schemathesis.toml").write_text(configuration(document, values, keys))
    done = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{installation.url}/api/schema"),
            "--checks=not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance",
            # It answers 503 by design until the worker has started.
            "--exclude-path=/readyz",
            # Its answer has no end.
            "--exclude-path=/api/v1/sites/{slug}/events",
            *("--phases=examples,coverage,fuzzing", "--max-examples=15", "--seed=1", "--request-timeout=60"),
            *("--generation-database=none", "--suppress-health-check=all", "--no-color"),
        ],
        cwd=installation.folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Authentication failed" not in done.stdout and "Traceback" not in installation.log.read_text()
