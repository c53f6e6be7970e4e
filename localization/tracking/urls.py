from django.urls import path

from localization.tracking import api

SITE = "api/v1/sites/<slug:slug>"

urlpatterns = [
    path(f"{SITE}/devices", api.Devices.as_view(), name="api-devices"),
    path(f"{SITE}/devices/<path:device>/history", api.DeviceHistory.as_view(), name="api-device-history"),
    path(f"{SITE}/devices/<path:device>/export", api.Export.as_view(), name="api-device-export"),
    path(f"{SITE}/devices/<path:device>", api.OneDevice.as_view(), name="api-device"),
    path(f"{SITE}/occupancy", api.Occupancy.as_view(), name="api-occupancy"),
    path(f"{SITE}/dwell", api.Dwell.as_view(), name="api-dwell"),
]
