# The folder is on a pool, not under /mnt/user: that is FUSE, where every publish would be a full copy.
x-shared: &shared
  image: yesternet
  pull_policy: never
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  collector:
    <<: *shared
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    stop_grace_period: 1m
    environment:
      TZ: ${TZ:-UTC}
    volumes:
      - ${YESTERNET_FOLDER:-/mnt/cache/appdata/yesternet}:/yesternet

  server:
    <<: *shared
    # Another user of the same group, who can read the snapshots but not the master or the key.
    user: "65534:100"
    command: [--store, /data, serve, --http, --host, 0.0.0.0, --allow-host, "${YESTERNET_HOST:-tower.local}"]
    environment:
      TZ: ${TZ:-UTC}
      YESTERNET_HTTP_TOKEN: ${YESTERNET_HTTP_TOKEN:?set a token}
    ports: ["8765:8765"]
    volumes:
      - ${YESTERNET_FOLDER:-/mnt/cache/appdata/yesternet}/data:/data:ro
