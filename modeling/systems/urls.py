from django.urls import path

from modeling.systems import generation_views, views

app_name = "systems"
urlpatterns = [
    path("systems/", views.index, name="index"),
    path("systems/new/", views.new, name="new"),
    path("systems/preset/", views.preset, name="preset"),
    path("systems/<int:system_id>/", views.detail, name="detail"),
    path("systems/<int:system_id>/adapter/", views.adapter, name="adapter"),
    path("systems/<int:system_id>/delete/", views.delete, name="delete"),
    path("generation/", generation_views.index, name="generation"),
    path("generation/new/", generation_views.generate, name="generate"),
    path("generation/datasets/<int:dataset_id>/", generation_views.cases, name="cases"),
    path("generation/cases/<int:case_id>/", generation_views.case, name="case"),
]
