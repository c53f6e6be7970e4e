from django.urls import path

from surveys.collection import api, posting
from surveys.collection.views import scanners, sheet

SESSIONS = "api/v1/sites/<slug:slug>/sessions"

urlpatterns = [
    path(SESSIONS, api.Sessions.as_view(), name="api-sessions"),
    path(f"{SESSIONS}/<int:session_id>", api.SessionState.as_view(), name="api-session"),
    path(f"{SESSIONS}/<int:session_id>/scans", api.SessionScans.as_view(), name="api-session-scans"),
    path(f"{SESSIONS}/<int:session_id>/close", api.SessionClose.as_view(), name="api-session-close"),
    path("data", posting.Find3Data.as_view(), name="find3-data"),
    path("learn", posting.FirstFindData.as_view(learning=True), name="find-learn"),
    path("track", posting.FirstFindData.as_view(), name="find-track"),
    path("scanner/runs", posting.ToolRuns.as_view(), name="scanner-runs"),
    path("scanner.py", scanners.scanner_file, name="scanner-file"),
    path("pair", scanners.pair, name="pair"),
    path("sites/<slug:slug>/scanners", scanners.scanners, name="scanners"),
    path("sites/<slug:slug>/tap-survey", sheet.tap_survey, name="tap-survey"),
    path("sites/<slug:slug>/floors/<int:floor_id>/sheet", sheet.sheet, name="sheet"),
    path("sites/<slug:slug>/floors/<int:floor_id>/sheet/state", sheet.sheet_state, name="sheet-state"),
]
