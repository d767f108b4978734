# Build from the top of the checkout: docker build -f deploy/Dockerfile -t yesternet .
FROM python:3.15-slim AS build
COPY . /source
RUN python -m venv /opt/yesternet && /opt/yesternet/bin/pip install --no-cache-dir '/source[shell]'

FROM python:3.15-slim
COPY --from=build /opt/yesternet /opt/yesternet
ENV PATH=/opt/yesternet/bin:$PATH YESTERNET_CONFIG=/yesternet/config.toml HOME=/tmp
# Unraid's nobody and users.
USER 99:100
WORKDIR /yesternet
ENTRYPOINT ["yesternet"]
CMD ["collect"]
