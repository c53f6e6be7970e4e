from django.contrib.auth.decorators import login_required
from django.urls import include, path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView
from rest_framework.negotiation import DefaultContentNegotiation

from invrss_site.accounts.access import Action

APPS = [
    "localization.live",
    "invrss_site.operations",
    "invrss_site.accounts",
    "surveys",
    "surveys.editor",
    "surveys.collection",
    "localization",
    "localization.verdicts",
    "localization.dashboards",
    "localization.studies",
    "localization.robots",
    "localization.tracking",
    "localization.tracking.pages",
    "localization.tracking.learning",
    "localization.tracking.connections",
    "localization.tracking.streams",
    "localization.tracking.find3",
    "guideline",
    "guideline.site_report",
]

# A site's pages: the address's name, the label, and who sees it. Headings make the sidebar, and their pages are tabs.
MENU = {
    "Overview": [
        ("site", "Overview", Action.VIEW),
        ("alerts", "Alerts", Action.VIEW),
        ("report", "Report", Action.VIEW),
    ],
    "Live": [
        ("live-map", "Live map", Action.TRACK),
        ("devices", "Devices", Action.TRACK),
        ("occupancy", "Occupancy", Action.TRACK),
        ("try-scan", "Try a scan", Action.VIEW),
    ],
    "Floor map": [("floor-map", "Floor map", Action.VIEW)],
    "Over weeks": [("weeks", "Over weeks", Action.VIEW)],
    "Studies": [
        ("recalibration", "Recalibration", Action.VIEW),
        ("source-health", "Source health", Action.VIEW),
        ("resolution", "Point spacing", Action.VIEW),
        ("survey-length", "Survey length", Action.VIEW),
        ("cost", "Cost per query", Action.VIEW),
    ],
    "Upload scans": [("upload", "Upload scans", Action.SURVEY)],
    "Sessions": [
        ("sessions", "Sessions", Action.VIEW),
        ("scanners", "Scanners", Action.VIEW),
        ("robot-requests", "Robot requests", Action.VIEW),
        ("maps", "Radio maps", Action.VIEW),
        ("traffic", "Learning from traffic", Action.VIEW),
        ("activity", "Background work", Action.VIEW),
    ],
    "Floors and points": [
        ("floors", "Floors and points", Action.VIEW),
        ("sources", "Sources", Action.VIEW),
        ("planner", "Planner", Action.VIEW),
    ],
    "Settings": [
        ("site-settings", "Settings", Action.ADMINISTER),
        ("members", "Members", Action.ADMINISTER),
        ("keys", "API keys", Action.ADMINISTER),
        ("webhooks", "Webhooks", Action.ADMINISTER),
        ("mqtt", "MQTT", Action.ADMINISTER),
        ("fixed-receivers", "Fixed receivers", Action.ADMINISTER),
        ("audit", "Audit trail", Action.ADMINISTER),
    ],
}
# The pages that belong to no site.
DESIGN_MENU = {
    "guideline": "Guideline: how many sources?",
    "theory": "Theory: margins and errors",
    "api-docs": "API reference",
}
# The pages that lower layers link to without knowing them.
SLOTS = {
    "home of a site": "site",
    "page of a point": "point",
    "plan of a floor": "installer-sheet",
    "report on a session": "session-verdict",
    "locating a scan": "try-scan",
    "API reference": "api-docs",
}

# The split view keeps Swagger's script out of the page, as the Content-Security-Policy requires.
swagger = SpectacularSwaggerSplitView.as_view(url_name="schema", content_negotiation_class=DefaultContentNegotiation)

urlpatterns = [
    *(path("", include(f"{app}.urls")) for app in APPS),
    path("api/schema", SpectacularJSONAPIView.as_view(), name="schema"),
    path("api/docs", login_required(swagger), name="api-docs"),
]

handler400 = "invrss_site.web.failures.bad_request"
handler404 = "invrss_site.web.failures.not_found"
handler500 = "invrss_site.web.failures.uncaught"
