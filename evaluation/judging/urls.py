from django.urls import path

from evaluation.judging import views

app_name = "judging"
urlpatterns = [
    path("studies/<int:pk>/judges/", views.index, name="index"),
    path("studies/<int:pk>/judges/judgments/", views.judgments, name="judgments"),
    path("studies/<int:pk>/judges/judgments/<int:judgment_pk>/", views.judgment, name="judgment"),
]
