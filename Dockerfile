FROM python:3.11-slim

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt "/source[http]"

RUN useradd --uid 10001 --create-home dartcrane \
    && install --directory --owner dartcrane --mode 700 /var/lib/dartcrane
USER 10001
WORKDIR /var/lib/dartcrane

# Compile the solvers now, so that a new worker need not. On another kind of processor it compiles its own.
ENV NUMBA_CACHE_DIR=/home/dartcrane/numba
RUN python -c "from dartcrane.scoring import warm_up; warm_up()"

CMD ["dartcrane", "worker"]
