FROM python:3.13-slim-bookworm AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/readygate UV_PYTHON_DOWNLOADS=never
WORKDIR /source
# The dependencies first, so that a change to the code does not install them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-install-project
COPY . .
RUN uv sync --locked --no-dev --no-editable

FROM python:3.13-slim-bookworm
# A record is made only once, so the fonts for every script must be there before anyone signs.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 \
        fonts-inter fonts-dejavu-core fonts-noto-core fonts-noto-cjk fonts-noto-color-emoji \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home readygate \
    && install -d -o readygate -g readygate -m 700 /data
COPY --from=build /opt/readygate /opt/readygate
ENV PATH=/opt/readygate/bin:$PATH READYGATE_DATA=/data
USER 10001
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["readygate"]
CMD ["serve", "--host", "0.0.0.0"]
