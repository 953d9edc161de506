from django.urls import path

from mmcsc_site.home import views

app_name = "home"
urlpatterns = [path("", views.home, name="home"), path("audit/", views.audit_log, name="audit")]
