from django.conf import settings
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from invrss_site.accounts import audit
from invrss_site.accounts.access import Action, may_create_sites, site_view, visible_sites
from invrss_site.web.failures import failure
from invrss_site.web.figures import render_figures
from localization.dashboards.alerts import recipients
from localization.dashboards.floor_map import floor_map
from localization.dashboards.overview import overview
from localization.dashboards.pages import Dashboard, alert_table
from localization.dashboards.point import point_dashboard
from localization.dashboards.scan_errors import every_error
from localization.dashboards.sites import site_rows, site_table
from localization.dashboards.status import SiteStatus
from localization.dashboards.weeks import weeks
from surveys.models import Site

ALERTS_A_PAGE = 50


def show(request: HttpRequest, template: str, dashboard: Dashboard) -> HttpResponse:
    # A page shows the mistake beside its figures. A file would pass for filtered.
    if "csv" in request.GET and dashboard.filters and (errors := dashboard.filters.errors):
        return failure(request, 400, " ".join(f"{name}: {problems[0]}" for name, problems in errors.items()))
    context = {"status": dashboard.status, "target": dashboard.status.target, "filters": dashboard.filters}
    context |= dashboard.context
    return render_figures(request, f"dashboards/{template}.html", context, dashboard.figures)


def sites_page(request: HttpRequest) -> HttpResponse:
    rows = site_rows(visible_sites(request.user))
    context = {
        "rows": rows,
        "measured": sum(bool(row.headline and row.headline.result.scans) for row in rows),
        "below": sum(row.below_target for row in rows),
        "may_create": may_create_sites(request.user),
    }
    return render_figures(request, "dashboards/sites.html", context, [site_table(rows)])


@site_view(Action.VIEW)
def overview_page(request: HttpRequest, site: Site) -> HttpResponse:
    return show(request, "overview", overview(SiteStatus(site)))


@site_view(Action.VIEW)
def floor_map_page(request: HttpRequest, site: Site) -> HttpResponse:
    build = every_error if request.GET.get("csv") == "errors" else floor_map
    return show(request, "floor_map", build(SiteStatus(site), request.GET))


@site_view(Action.VIEW)
def weeks_page(request: HttpRequest, site: Site) -> HttpResponse:
    return show(request, "weeks", weeks(SiteStatus(site), request.GET))


@site_view(Action.VIEW)
def point_page(request: HttpRequest, site: Site, point_id: int) -> HttpResponse:
    return show(request, "point", point_dashboard(SiteStatus(site), point_id, request.GET))


@site_view(Action.VIEW)
def alerts_page(request: HttpRequest, site: Site) -> HttpResponse:
    page = Paginator(site.alerts.all(), ALERTS_A_PAGE).get_page(request.GET.get("page"))
    people = list(recipients(site))
    context = {
        "page": page,
        "mailing": settings.EMAIL_CONFIGURED,
        "mailed": [person.username for person in people if person.email],
        "not_mailed": [person.username for person in people if not person.email],
    }
    return render_figures(request, "dashboards/alerts.html", context, [alert_table(site.alerts.iterator())])


@require_POST
@site_view(Action.SURVEY)
def dismiss_alert(request: HttpRequest, site: Site, alert_id: int) -> HttpResponse:
    alert = get_object_or_404(site.alerts, pk=alert_id)
    if site.alerts.filter(pk=alert.pk, dismissed=False).update(dismissed=True):
        audit.record(site, request.user, f"Dismissed the alert “{alert.message}”")
    return redirect(site)
