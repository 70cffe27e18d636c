// Connects over a WebSocket, and says why if that fails.

import { AuthorizationError, wsconnect } from "@nats-io/nats-core";
import { Refusal } from "./refusal.js";

/** The server says this before it refuses the credential, and the NATS library keeps only the second. */
const crowded = /-ERR 'Maximum Connections Exceeded: ([^']*)'/;

/** @param {import("@nats-io/nats-core").ConnectionOptions & {servers: string[]}} options */
export async function dial(options) {
  if (!globalThis.WebSocket) throw new Error("there is no WebSocket here: use Node.js 22 or later, or a nats:// URL");
  const dialing = new AbortController();
  let opened = false;
  let heard = "";

  /** @param {string} url */
  async function wsFactory(url) {
    const socket = new WebSocket(url);
    socket.addEventListener("open", () => (opened = true));
    socket.addEventListener("message", ({ data }) => (heard += new TextDecoder().decode(data)), { signal: dialing.signal });
    return { socket, encrypted: url.startsWith("wss:") };
  }

  try {
    return await wsconnect({ ...options, wsFactory });
  } catch (cause) {
    const limit = cause instanceof AuthorizationError && crowded.exec(heard);
    if (limit) throw new Refusal(429, `too many connections: ${limit[1]}`);
    if (opened) throw cause;
    // A browser hides from its page why a WebSocket did not open.
    const { origin } = /** @type {{origin?: string}} */ (globalThis);
    const orOrigin = origin ? `, or this page's origin, ${origin}, is not among the server's AllowedOrigins` : "";
    throw new Error(`${options.servers.join(", ")} cannot be reached${orOrigin}`, { cause });
  } finally {
    dialing.abort();
  }
}
