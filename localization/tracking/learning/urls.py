from django.urls import path

from localization.tracking.learning import views

urlpatterns = [path("sites/<slug:slug>/maps/traffic", views.traffic, name="traffic")]
