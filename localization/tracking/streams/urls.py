from django.urls import path

from localization.tracking.streams import api

urlpatterns = [path("api/v1/sites/<slug:slug>/events", api.EventStream.as_view(), name="api-events")]
