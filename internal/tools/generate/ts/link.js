// A connection to a game's host, which is made again whenever it is lost.

import { AuthorizationError, createInbox, headers, PermissionViolationError } from "@nats-io/nats-core";
import { dial } from "#transport";
import { Refusal, refusalOf } from "./refusal.js";

/**
 * @typedef {import("@nats-io/nats-core").Msg} Msg
 * @typedef {import("@nats-io/nats-core").NatsConnection} Connection
 *
 * @typedef {object} Address
 * @property {string} url such as `reprise url` prints, or a `ws://` or `wss://` one. It may hold the owner's credential
 * @property {string} [player] the name of a player, who has a `password`
 * @property {string} [password]
 * @property {string} [namespace] by default the one in the owner's credential, or else `app`
 */

/** A connection is lost when two pings have had no answer and a third is due: after 12 seconds at most. */
const pingInterval = 4000;
const dialTimeout = 10_000;
const firstPause = 50;
const longestPause = 2000;

const here = "lifecycle.here";
const takenOver = "another host has taken over";

/** One connection, and the subjects that its user has. */
export class Link {
  /**
   * @param {Connection} nats
   * @param {string} namespace
   * @param {string | undefined} player
   */
  constructor(nats, namespace, player) {
    /** @type {Connection} */
    this.nats = nats;
    const own = `_reprise.${namespace}`;
    this.sendPrefix = player ? `${own}.player.${player}.in.` : `${namespace}.`;
    this.eventPrefixes = player ? [`${own}.public.`, `${own}.player.${player}.events.`] : [`${namespace}.`];
    this.inbox = createInbox(player ? `${own}.player.${player}.inbox` : undefined);
    /** @type {Map<string, (reply: Msg) => void>} by reply subject */
    this.listeners = new Map();
    this.listen(`${this.inbox}.*`, (reply) => this.#take(reply));
    if (player) {
      // On a cluster, a player is present while it is heard from.
      const pulse = setInterval(() => this.send(here, "", undefined, {}), pingInterval);
      this.lost.then(() => clearInterval(pulse));
    } else {
      this.listen(`${own}.started`, () => this.close(new Error(takenOver)));
    }
    void this.#mind();
  }

  #subjects = 0;
  /** @type {string | undefined} the one host that takes this link's messages, so none gets ahead of those that an earlier host has lost */
  #host;
  /** @type {(cause: Error) => void} */
  #lose = () => {};
  /** @type {Promise<Error>} */
  lost = new Promise((resolve) => (this.#lose = resolve));

  /** @param {Msg} reply */
  #take(reply) {
    const hear = this.listeners.get(reply.subject);
    if (!hear) return;
    if (reply.headers?.code === 503) this.close(new Error("no host is there"));
    else if (refusalOf(reply) && reply.headers?.has("Reprise-Host")) this.close(new Error(takenOver));
    else hear(reply);
  }

  async #greet() {
    const timer = setTimeout(() => this.close(new Error("the host does not answer")), dialTimeout);
    /** @type {Msg} */
    const reply = await new Promise((resolve, reject) => {
      this.send(here, "", this.replySubject(resolve), {});
      this.lost.then(reject);
    }).finally(() => clearTimeout(timer));
    this.#host = reply.headers?.get("Reprise-Host") || undefined;
    return this;
  }

  async #mind() {
    for await (const status of this.nats.status()) {
      if (status.type === "staleConnection") this.close(new Error("the server has gone silent"));
      if (status.type === "error" && status.error instanceof PermissionViolationError && !this.#host) {
        this.close(new Refusal(403, `${status.error.message}: a player gives its name as the option player, and its game's as namespace`));
      }
    }
    this.#lose(new Error("the connection has closed"));
  }

  /**
   * Does not wait for the socket: a browser takes 20 seconds or more to give up a dead one.
   * @param {Error} cause
   */
  close(cause) {
    this.#lose(cause);
    void this.nats.close();
  }

  /** @param {Address} address */
  static async open({ url, player, password, namespace }) {
    const servers = url.split(",").map((one) => new URL(one.trim()));
    const owner = decodeURIComponent(servers[0].username);
    namespace ??= owner.endsWith(".owner") ? owner.slice(0, -".owner".length) : "app";
    const nats = await dial({
      servers: servers.map((server) => `${server.protocol}//${server.host}${server.pathname === "/" ? "" : server.pathname}`),
      user: player ? (namespace === "app" ? player : `${namespace}.${player}`) : owner || undefined,
      pass: password ?? (decodeURIComponent(servers[0].password) || undefined),
      reconnect: false,
      pingInterval,
      maxPingOut: 2,
      timeout: dialTimeout,
    }).catch((error) => {
      if (!(error instanceof AuthorizationError)) throw error;
      const orCrowded = player && !url.startsWith("ws") ? ", or the player has too many connections" : ""; // only a WebSocket learns which
      throw new Refusal(403, `the name or the password is wrong, or no game ${player ? "that admits players " : ""}runs in the namespace "${namespace}"${orCrowded}`);
    });
    return new Link(nats, namespace, player).#greet();
  }

  /**
   * @param {string} subject
   * @param {(message: Msg) => void} hear
   */
  listen(subject, hear) {
    return this.nats.subscribe(subject, { callback: (error, message) => (error ? undefined : shielded(() => hear(message))) });
  }

  /**
   * Returns a new reply subject, whose messages go to `hear` until it is deleted from `listeners`.
   * @param {(reply: Msg) => void} hear
   */
  replySubject(hear) {
    const subject = `${this.inbox}.${++this.#subjects}`;
    this.listeners.set(subject, hear);
    return subject;
  }

  /**
   * @param {string} topic
   * @param {string} text
   * @param {string | undefined} reply
   * @param {Record<string, string | undefined>} named the headers
   */
  send(topic, text, reply, named) {
    const header = headers();
    for (const [name, value] of Object.entries({ ...named, "Reprise-Host": this.#host })) if (value !== undefined) header.set(name, value);
    if (!this.nats.isClosed()) this.nats.publish(this.sendPrefix + topic, text, { reply, headers: header });
  }
}

/**
 * Runs the program's own code. What that throws is an uncaught error, as in any callback, and leaves the client working.
 * @param {() => void} callback
 */
export function shielded(callback) {
  try {
    callback();
  } catch (error) {
    queueMicrotask(() => {
      throw error;
    });
  }
}

/**
 * Opens a link again and again, until that works or `patience` milliseconds have passed.
 * @param {() => Address | Promise<Address>} locate
 * @param {number} patience
 * @param {() => boolean} wanted
 * @param {(cause: Error) => void} failed hears of each attempt that another follows
 */
export async function reopen(locate, patience, wanted, failed) {
  const end = Date.now() + patience;
  for (let pause = firstPause; ; pause = Math.min(2 * pause, longestPause)) {
    await new Promise((resolve) => setTimeout(resolve, pause * (0.5 + Math.random())));
    if (!wanted()) return undefined;
    try {
      return await Link.open(await locate());
    } catch (cause) {
      if (Date.now() >= end) throw new Error("the game's host is gone", { cause });
      if (wanted()) failed(/** @type {Error} */ (cause));
    }
  }
}
