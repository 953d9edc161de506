from django.urls import path

from modeling.endpoints import views
from modeling.prompts import views as prompt_views

app_name = "endpoints"
urlpatterns = [
    path("endpoints/", views.index, name="index"),
    path("endpoints/new/", views.edit, name="new"),
    path("endpoints/<int:endpoint_id>/", views.edit, name="edit"),
    path("endpoints/<int:endpoint_id>/test/", views.test, name="test"),
    path("endpoints/<int:endpoint_id>/delete/", views.delete, name="delete"),
    path("prompts/", prompt_views.index, name="prompts"),
    path("prompts/<slug:group>/<slug:name>/", prompt_views.edit, name="prompt"),
]
