from django.urls import include, path

urlpatterns = [
    # First, because raters make nearly all requests.
    path("", include("annotation.rating.urls")),
    path("", include("mmcsc_site.home.urls")),
    path("", include("jobs.urls")),
    path("", include("annotation.corpus.urls")),
    path("", include("modeling.endpoints.urls")),
    path("", include("modeling.synthesis.urls")),
    path("", include("modeling.systems.urls")),
    path("", include("modeling.training.urls")),
    path("", include("evaluation.imports.urls")),
    path("", include("evaluation.studies.urls")),
    path("", include("evaluation.judging.urls")),
    path("", include("evaluation.results.urls")),
]
