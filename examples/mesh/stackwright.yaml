name: mesh
modes: [auth, open, user]
inputs:
  store: data/store
  maxFileStore: 1GB
  host: 127.0.0.1
  port: 4333
  authPort: 4334
pidFiles: [run/*.pid]

members:
  broker:
    command:
      [sh, broker.sh, "${{ host }}", "${{ port }}", "${{ store }}", "${{ maxFileStore }}", "${{ authPort }}"]
    address: "${{ host }}:${{ port }}"
    # The first start installs the NATS clients.
    ready: { log: Server is ready, timeout: 5m }
    # The store lies under the account's public key, so it is of no use without the keys.
    data: ["${{ store }}", data/keys]
    # SIGINT is the server's clean stop. It is never killed in the middle of a write.
    stop: { signal: SIGINT, timeout: 30s, force: false }

  auth:
    command: [node, auth.js]
    modes: [user]
    dependsOn: [broker]
    ready: { http: "http://127.0.0.1:${{ authPort }}/health" }
    restart: on-failure

  delivery:
    command: [node, delivery.js]
    modes: [auth, user]
    dependsOn: [broker, auth]
    ready: { log: ^delivering }
    restart: on-failure
    stop: { timeout: 15s }

  manager:
    command: [node, manager.js]
    dependsOn: [broker, delivery]
    ready: { log: ^managing }
    restart: on-failure
    stop: { command: [node, mesh.js, stop-manager], timeout: 30s }
