import { connect, wsconnect } from "@nats-io/transport-node";

/** @param {import("@nats-io/nats-core").ConnectionOptions & {servers: string[]}} options */
export function dial(options) {
  if (options.servers[0].startsWith("ws")) return wsconnect(options);
  return connect(options.servers[0].startsWith("tls:") ? { ...options, tls: {} } : options);
}
