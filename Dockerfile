FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY migrations migrations
COPY app app
# For example --build-arg EXTRAS=text,cluster
ARG EXTRAS=""
RUN python -m venv /opt/nextpick \
    && /opt/nextpick/bin/pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home nextpick && install -d -o nextpick -g nextpick -m 700 /data
COPY --from=build /opt/nextpick /opt/nextpick
# Kernels are compiled for the processor that runs them, so their cache belongs on the volume, not in the image.
ENV PATH=/opt/nextpick/bin:$PATH \
    NEXTPICK_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/data/kernels \
    HF_HOME=/data/huggingface \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health/ready'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["nextpick"]
CMD ["serve", "--host", "0.0.0.0"]
