from django.urls import path

from guideline.views import accepting, guideline, planner, scenario, theory

SCENARIO = "sites/<slug:slug>/planner/<int:scenario_id>"

urlpatterns = [
    path("guideline", guideline.guideline, name="guideline"),
    path("theory", theory.theory_page, name="theory"),
    path("sites/<slug:slug>/planner", planner.planner, name="planner"),
    path("sites/<slug:slug>/planner/new", planner.new_scenario, name="new-scenario"),
    path("sites/<slug:slug>/planner/compare", planner.compare, name="compare-scenarios"),
    path(SCENARIO, scenario.page, name="scenario"),
    path(f"{SCENARIO}/drawing", scenario.drawing, name="scenario-drawing"),
    path(f"{SCENARIO}/settings", scenario.settings, name="scenario-settings"),
    path(f"{SCENARIO}/accept", accepting.accept, name="accept-scenario"),
    path("sites/<slug:slug>/floors/<int:floor_id>/installation", accepting.installer_sheet, name="installer-sheet"),
    path("sites/<slug:slug>/floors/<int:floor_id>/installation/undo", accepting.undo, name="undo-plan"),
    path(f"{SCENARIO}/delete", scenario.delete, name="delete-scenario"),
]
