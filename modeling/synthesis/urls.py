from django.urls import path

from modeling.synthesis import views

app_name = "synthesis"
urlpatterns = [
    path("synthesis/", views.index, name="index"),
    path("synthesis/review/", views.review, name="review"),
    path("synthesis/runs/<int:job_id>/", views.run, name="run"),
]
