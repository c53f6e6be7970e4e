from django.urls import include, path

from localization.dashboards import api, views

pages = [
    path("floor-map", views.floor_map_page, name="floor-map"),
    path("weeks", views.weeks_page, name="weeks"),
    path("points/<int:point_id>", views.point_page, name="point"),
    path("alerts", views.alerts_page, name="alerts"),
    path("alerts/<int:alert_id>/dismiss", views.dismiss_alert, name="dismiss-alert"),
]
calls = [
    path("overview", api.Overview.as_view(), name="api-overview"),
    path("floor-map", api.FloorMap.as_view(), name="api-floor-map"),
    path("weeks", api.Weeks.as_view(), name="api-weeks"),
    path("alerts", api.Alerts.as_view(), name="api-alerts"),
    path("points/<int:point_id>", api.OnePoint.as_view(), name="api-point-dashboard"),
]
urlpatterns = [
    path("", views.sites_page, name="sites"),
    path("sites/<slug:slug>", views.overview_page, name="site"),
    path("sites/<slug:slug>/", include(pages)),
    path("api/v1/sites/<slug:slug>/dashboards/", include(calls)),
]
