"""Puts the routes, the guard and the error handlers together."""

from functools import cache, partial
from importlib.metadata import version

from fastapi import FastAPI
from starlette.types import ASGIApp

from dartcrane.gateway import description, problems
from dartcrane.gateway.guard import Guard
from dartcrane.gateway.routes import router
from dartcrane.gateway.service import Service
from dartcrane.gateway.single import SingleJobs


def create_app(service: Service, token: str) -> ASGIApp:
    app = FastAPI(
        title="dartcrane",
        summary="Scores dart and crane puzzle jobs, one at a time or in batches of any size.",
        version=version("dartcrane"),
        openapi_url=None,  # a route of ours gives it; FastAPI's pages would run scripts from another site
        redirect_slashes=False,
        exception_handlers=dict.fromkeys(problems.HANDLED, problems.answer),
    )
    app.include_router(router)
    app.state.service = service
    app.openapi = cache(partial(description.complete, app.openapi, secured=bool(token)))  # type: ignore[method-assign]
    return Guard(SingleJobs(app, service), token)
