"""The `invrss` command, which `manage.py` also runs."""

import os
import sys
from importlib import import_module

# These work on files alone, so they start without Django's settings and leave the data folder untouched.
STANDALONE = {
    "inspect": "surveys",
    "scan": "surveys.collection",
    "locate": "localization",
    "evaluate": "localization",
    "forecast": "guideline",
    "guideline": "guideline",
    "theory": "guideline",
}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "invrss_site.settings"
    arguments = ["invrss", *sys.argv[1:]]
    name = arguments[1] if len(arguments) > 1 else ""
    if name in STANDALONE:
        from django.conf import settings

        settings.configure(USE_I18N=False)
        import_module(f"{STANDALONE[name]}.management.commands.{name}").Command().run_from_argv(arguments)
    else:
        from django.core.management import execute_from_command_line

        execute_from_command_line(arguments)
