from django.urls import path

from jobs import views

app_name = "jobs"
urlpatterns = [
    path("jobs/", views.index, name="index"),
    path("jobs/<int:job_id>/", views.detail, name="detail"),
    path("jobs/<int:job_id>/progress/", views.progress, name="progress"),
    path("jobs/<int:job_id>/log/", views.log, name="log"),
    path("jobs/<int:job_id>/file/", views.download, name="download"),
    path("jobs/<int:job_id>/file/delete/", views.delete_file, name="delete_file"),
    path("jobs/<int:job_id>/cancel/", views.cancel, name="cancel"),
    path("jobs/<int:job_id>/pause/", views.pause, name="pause"),
    path("jobs/<int:job_id>/resume/", views.resume, name="resume"),
]
