from django.urls import include, path

from localization.tracking.pages import views

pages = [
    path("live", views.live_map, name="live-map"),
    path("live/now", views.live_now, name="live-now"),
    path("live/devices", views.device_list, name="devices"),
    # A device's name goes in the query. In a path, a browser would take ".." or "a/../b" for steps.
    path("live/devices/history", views.device_history, name="device-history"),
    path("live/devices/export", views.export_device, name="export-device"),
    path("live/devices/delete", views.delete_device, name="delete-device"),
    path("live/occupancy", views.occupancy_page, name="occupancy"),
]

urlpatterns = [path("sites/<slug:slug>/", include(pages))]
