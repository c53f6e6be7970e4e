from django.urls import path

from localization.tracking.find3 import posts, reads, sockets

urlpatterns = [
    path("classify", posts.Classify.as_view(), name="find3-classify"),
    path("passive", posts.Passive.as_view(), name="find3-passive"),
    path("ws", sockets.Find3Socket.as_view(), name="find3-socket"),
    path("api/v1/devices/<family>", reads.Find3Devices.as_view(), name="find3-devices"),
    path("api/v1/location/<family>/<path:device>", reads.Find3Location.as_view(), name="find3-location"),
    path("api/v1/location_basic/<family>/<path:device>", reads.Find3LocationBasic.as_view(), name="find3-basic"),
    path("api/v1/locations/<family>", reads.Find3Locations.as_view(), name="find3-locations"),
    path("api/v1/by_location/<family>", reads.Find3ByLocation.as_view(), name="find3-by-location"),
]
