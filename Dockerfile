# This image has not been built or run by the project.
#
#   docker build -t helpkin .
#   mkdir desk
#   docker run --rm --user "$(id -u):$(id -g)" -v "$PWD/desk:/desk" helpkin init . --kind shop
#   docker run -d --init --restart unless-stopped --user "$(id -u):$(id -g)" -v "$PWD/desk:/desk" helpkin
#
# With `health_port = 9464` in helpkin.toml, add -p 127.0.0.1:9464:9464. The pages have no password.

FROM python:3.14-slim AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/helpkin UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy UV_PYTHON_DOWNLOADS=never
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-default-groups --no-install-project
COPY . .
RUN uv sync --frozen --no-default-groups --no-editable

FROM python:3.14-slim
RUN useradd --uid 1000 helpkin && install -d -o helpkin /desk
COPY --from=build /opt/helpkin /opt/helpkin
# The embedding model is kept in the desk's volume, so that a new container does not download it again.
ENV PATH=/opt/helpkin/bin:$PATH HF_HOME=/desk/.cache/huggingface
# A published port does not reach the container's loopback. And Docker kills what has not stopped after 10 seconds.
ENV HELPKIN_HEALTH_HOST=0.0.0.0 HELPKIN_STOP_SECONDS=6
USER helpkin
WORKDIR /desk
VOLUME /desk
ENTRYPOINT ["helpkin"]
CMD ["run"]
