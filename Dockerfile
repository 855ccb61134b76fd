FROM python:3.12-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /src
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/turngate uv sync --frozen --no-dev --no-editable

FROM python:3.12-slim
# tini reaps what the agent's commands leave behind, and passes signals on.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini git openssh-client tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 turngate \
    && install -d -o turngate -g turngate -m 700 /data /config
COPY --from=build /opt/turngate /opt/turngate
# The config and the vault's key have a volume of their own, so a copy of /data opens no secret.
ENV PATH=/opt/turngate/bin:$PATH TURNGATE_HOME=/data XDG_CONFIG_HOME=/config
VOLUME ["/data", "/config"]
USER turngate
WORKDIR /home/turngate
ENTRYPOINT ["tini", "--", "turngate"]
CMD ["serve"]
