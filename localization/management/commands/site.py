import json
from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import BooleanField

from invrss_site import commands
from invrss_site.accounts import audit
from invrss_site.errors import Refusal
from invrss_site.jobs.registry import PROMPT
from invrss_site.jobs.running import finish_jobs, stopped_work
from invrss_site.jobs.services import without_waking
from localization import map_choices
from localization.map_rules import current_choice
from surveys.changes import site_changed
from surveys.forms import SiteSettingsForm, time_zones
from surveys.models import Site

FIELDS = SiteSettingsForm.Meta.fields
MAP = "map"
SWITCH = {"on": True, "true": True, "off": False, "false": False}


class Command(commands.Command):
    help = "Prints a site's settings, or changes them and returns when the map and the scores are up to date."
    needs_database = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        names = ", ".join([MAP, *FIELDS])
        parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help=f"one of: {names}")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, slug: str, **options: Any) -> None:
        site = Site.objects.filter(slug=slug).first()
        if site is None:
            raise Refusal(f"There is no site {slug!r}.")
        if options["set"]:
            with without_waking():
                self.change(site, options["set"])
                finish_jobs(site_id=site.pk, priority__gte=PROMPT)
            if (stopped := stopped_work(site.pk)) and stopped.error:
                raise Refusal(f"The settings are saved, but the map and scores are not up to date: {stopped.error}")
        choice = current_choice(site)
        shown = {"slug": slug, MAP: choice.rule if choice.sessions is None else "chosen"}
        shown |= {name: getattr(site, name) for name in FIELDS}
        lines = (f"{name}={'' if value is None else value}" for name, value in shown.items())
        self.stdout.write(json.dumps(shown) if options["json"] else "\n".join(lines))

    def change(self, site: Site, assignments: list[str]) -> None:
        """All of them, or none."""
        asked = dict(map(_parsed, assignments))
        rule = asked.pop(MAP, None)
        with transaction.atomic():
            for name, value in asked.items():
                if value != (before := getattr(site, name)):
                    setattr(site, name, value)
                    site.save(update_fields=[name])
                    audit.record(site, audit.COMMAND_LINE, f"Changed the setting {name} from {before} to {value}")
                    site_changed(site)
            if rule:
                self.note(map_choices.choose(site, rule, None, audit.COMMAND_LINE))


def _parsed(assignment: str) -> tuple[str, Any]:
    name, equals, text = (part.strip() for part in assignment.partition("="))
    if not equals or name not in (MAP, *FIELDS):
        raise Refusal(f"--set takes NAME=VALUE, with one of {', '.join([MAP, *FIELDS])}; it got {assignment!r}.")
    if name == MAP:
        if text.lower() not in map_choices.LASTS:
            raise Refusal(f"map must be {' or '.join(map_choices.LASTS)}; it is {text!r}.")
        return name, text.lower()
    if name == "time_zone" and text not in dict(time_zones()):
        raise Refusal(f"time_zone must be a name such as Europe/Lisbon; it is {text!r}.")
    field: Any = Site._meta.get_field(name)
    if isinstance(field, BooleanField):
        if text.lower() not in SWITCH:
            raise Refusal(f"{name} must be on or off; it is {text!r}.")
        return name, SWITCH[text.lower()]
    if field.choices and (text := text.lower()) not in dict(field.choices):
        raise Refusal(f"{name} must be one of {', '.join(dict(field.choices))}; it is {text!r}.")
    try:
        value = field.formfield().clean(text)
        field.run_validators(value)
    except ValidationError as error:
        raise Refusal(f"{name}: {error.messages[0]}") from error
    return name, value
