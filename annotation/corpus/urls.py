from django.urls import path

from annotation.corpus import views

app_name = "corpus"
urlpatterns = [
    path("faces/", views.faces, name="faces"),
    path("faces/draw/", views.draw_faces, name="draw_faces"),
    path("faces/<int:face_id>.jpg", views.face_image, name="face"),
    path("thoughts/", views.thoughts, name="thoughts"),
]
