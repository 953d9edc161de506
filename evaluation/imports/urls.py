from django.urls import path

from evaluation.imports import views

app_name = "imports"
urlpatterns = [
    path("import/", views.upload, name="index"),
    path("import/uploads/<int:upload_id>/", views.preview, name="preview"),
    path("import/<slug:kind>/", views.upload, name="upload"),
]
