// A connection to a game's host, which is made again whenever it is lost.

import { createInbox, headers } from "@nats-io/nats-core";
import { dial } from "#transport";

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

/** Three pings in a row that get no answer end a connection. */
const pingInterval = 4000;
const firstPause = 50;
const longestPause = 2000;

/** The game's refusal of a message, with a code such as 409. */
export class Refusal extends Error {
  /**
   * @param {number} code
   * @param {string} text
   */
  constructor(code, text) {
    super(text);
    this.name = "Refusal";
    this.code = code;
  }
}

/** @param {Msg} message */
export function refusalOf(message) {
  const code = message.headers?.get("Nats-Service-Error-Code");
  return code ? new Refusal(Number(code), message.headers?.get("Nats-Service-Error") ?? "") : undefined;
}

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
    this.listen(`${this.inbox}.*`, (reply) => this.listeners.get(reply.subject)?.(reply));
    if (!player) this.listen(`${own}.started`, () => void nats.close()); // another host has taken over
  }

  #subjects = 0;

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
    });
    return new Link(nats, namespace, player);
  }

  /**
   * @param {string} subject
   * @param {(message: Msg) => void} hear
   */
  listen(subject, hear) {
    return this.nats.subscribe(subject, { callback: (error, message) => (error ? undefined : hear(message)) });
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
   * @param {string} reply
   * @param {Record<string, string | undefined>} named the headers
   */
  send(topic, text, reply, named) {
    const header = headers();
    for (const [name, value] of Object.entries(named)) if (value !== undefined) header.set(name, value);
    if (!this.nats.isClosed()) this.nats.publish(this.sendPrefix + topic, text, { reply, headers: header });
  }
}

/**
 * Opens a link again and again, until that works or `patience` milliseconds have passed.
 * @param {() => Address | Promise<Address>} locate
 * @param {number} patience
 * @param {() => boolean} wanted
 */
export async function reopen(locate, patience, wanted) {
  const end = Date.now() + patience;
  for (let pause = firstPause; ; pause = Math.min(2 * pause, longestPause)) {
    await new Promise((resolve) => setTimeout(resolve, pause * (0.5 + Math.random())));
    if (!wanted()) return undefined;
    try {
      return await Link.open(await locate());
    } catch (cause) {
      if (Date.now() >= end) throw new Error("the game's host is gone", { cause });
    }
  }
}
