from django.urls import path

from localization.tracking.connections import api, views

urlpatterns = [
    path("api/v1/sites/<slug:slug>/locate/reports", api.ReceiverReports.as_view(), name="api-receiver-reports"),
    path("sites/<slug:slug>/webhooks", views.webhooks, name="webhooks"),
    path("sites/<slug:slug>/mqtt", views.mqtt, name="mqtt"),
    path("sites/<slug:slug>/receivers", views.fixed_receivers, name="fixed-receivers"),
]
