# yaml-language-server: $schema=../../docs/stackwright.schema.json
name: redis-web-worker
inputs:
  redisPort: 6390
  webPort: 3390
env:
  REDIS_PORT: ${{ redisPort }}

members:
  folders:
    command: mkdir -p data
    oneShot: true

  redis:
    command: redis-server --bind 127.0.0.1 --port ${{ redisPort }} --dir data --appendonly yes
    dependsOn: [folders]
    ready: { tcp: "${{ redisPort }}" }
    data: [data]

  web:
    command: node web.mjs
    dependsOn: [redis]
    env: { PORT: "${{ webPort }}" }
    ready: { http: "http://127.0.0.1:${{ webPort }}/" }
    restart: on-failure

  worker:
    command: node worker.mjs
    dependsOn: [redis]
    ready: { log: waiting for jobs }
    restart: always
