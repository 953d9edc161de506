from django.urls import path

from annotation.rating.rater_pages import rating, welcome

app_name = "rating"
urlpatterns = [
    path("rate/<slug:handle>/", rating.rate, name="rate"),
    path("rate/<slug:handle>/face/<slug:token>/", rating.face, name="face"),
    path("rate/<slug:handle>/back/", rating.back, name="back"),
    path("invite/<slug:token>/", welcome.invite, name="invite"),
    path("join/<slug:token>/", welcome.join, name="join"),
]
