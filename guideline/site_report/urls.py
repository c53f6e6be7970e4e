from django.urls import path

from guideline.site_report import views

urlpatterns = [path("sites/<slug:slug>/report", views.report, name="report")]
