"""The routes that the explorer adds to the HTTP transport."""

from starlette.routing import BaseRoute

from covec.evaluate.review import read_checks_for
from covec.server.core.admission import AdmissionControl
from covec.server.explorer import page
from covec.server.explorer.model_labels import read_model_labels, version_of
from covec.server.explorer.model_routes import ModelRoutes
from covec.server.explorer.store_routes import StoreRoutes
from covec.settings.declaring import Chosen
from covec.settings.reading import Layout


def routes(admission: AdmissionControl) -> list[BaseRoute]:
    settings, sources = admission.settings, admission.registry.sources
    chosen = Chosen(vars(settings))
    labels = read_model_labels(settings.labels, sources, chosen.over(Layout()))
    tests = {
        name: read_checks_for(version_of(source), settings.check, chosen)
        for name, source in sources.items()
    }
    return [
        *page.routes(needs_token=bool(settings.token)),
        *ModelRoutes(labels).routes(admission),
        *StoreRoutes(labels, tests).routes(admission),
    ]
