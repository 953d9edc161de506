from django.urls import path

from mmcsc_site.backup import views

app_name = "backup"
urlpatterns = [
    path("backups/", views.backups, name="list"),
    path("backups/new/", views.create, name="create"),
    path("backups/<str:name>/download/", views.download, name="download"),
    path("backups/<str:name>/delete/", views.delete, name="delete"),
]
