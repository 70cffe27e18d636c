import { connect } from "@nats-io/transport-node";
import { dial as dialWebSocket } from "./browser.js";

/** @param {import("@nats-io/nats-core").ConnectionOptions & {servers: string[]}} options */
export function dial(options) {
  if (options.servers[0].startsWith("ws")) return dialWebSocket(options);
  return connect(options.servers[0].startsWith("tls:") ? { ...options, tls: {} } : options);
}
