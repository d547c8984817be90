FROM python:3.11.13-slim-bookworm AS base

FROM base AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/gazeline
RUN /opt/gazeline/bin/pip install --no-cache-dir --constraint constraints.txt .
# PyAV is a fifth of the install, and only the commands read videos.
RUN /opt/gazeline/bin/pip uninstall --yes av

FROM base
COPY --from=build /opt/gazeline /opt/gazeline
ENV PATH=/opt/gazeline/bin:$PATH
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["gazeline"]
CMD ["serve", "--host", "0.0.0.0"]
