from itertools import chain

from django.http import HttpRequest, HttpResponse

from guideline.site_report.remedies import mend_floors
from guideline.site_report.summary import SiteSummary
from invrss_site.accounts.access import Action, site_view
from invrss_site.web.figures import render_figures
from localization.dashboards.overview import overview
from localization.dashboards.status import SiteStatus
from surveys.models import Site


@site_view(Action.VIEW)
def report(request: HttpRequest, site: Site) -> HttpResponse:
    status = SiteStatus(site)
    details, study = overview(status, printed=True), mend_floors.open(site)
    # An outdated remedy would be printed with a price that no longer holds.
    summary = SiteSummary(status, {} if study.pending or study.stopped else study.result or {})
    context = {"status": status, "target": status.target, "summary": summary, "study": study} | details.context
    return render_figures(request, "guideline/site_report.html", context, chain([summary.table], details.figures))
