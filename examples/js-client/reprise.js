// All that a program needs to take part in a game. docs/protocol.md describes the wire.

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { connect, headers } from "@nats-io/transport-node";

/**
 * @typedef {{barrier: number, stage: string, processes: string[], scenes?: string[], slot?: string}} Barrier
 * @typedef {Record<string, (payload: any) => unknown>} Handlers by topic; what one returns is its answer
 * @typedef {object} Process
 * @property {string} name
 * @property {Handlers} commands
 * @property {Handlers} queries
 * @property {Record<string, (barrier: Barrier) => unknown>} barriers by stage; the game waits for each
 */

const timeout = 60_000;

/** A refusal, by the game or by a handler. */
export class Refusal extends Error {
  /**
   * @param {number} code
   * @param {string} text
   */
  constructor(code, text) {
    super(text);
    this.code = code;
  }
}

export class Game {
  #nats;

  /** @param {import("@nats-io/transport-node").NatsConnection} nats */
  constructor(nats) {
    this.#nats = nats;
  }

  /** @param {string} dir the data folder of a running node */
  static async connect(dir) {
    const url = new URL(JSON.parse(await readFile(join(dir, "node.json"), "utf8")).url);
    // Without reconnecting, a lost connection ends serve, and no message can go missing unnoticed.
    return new Game(await connect({ servers: url.host, user: url.username, pass: url.password, reconnect: false }));
  }

  /**
   * Sends a command, query or event, and returns its answer once that is on disk.
   * @param {string} topic
   * @param {unknown} payload
   * @returns {Promise<any>}
   */
  async call(topic, payload = {}, header = headers()) {
    const reply = await this.#nats.request(`app.${topic}`, JSON.stringify(payload), { headers: header, timeout });
    const code = reply.headers?.get("Nats-Service-Error-Code");
    if (code) throw new Refusal(Number(code), reply.headers?.get("Nats-Service-Error") ?? "");
    return reply.json();
  }

  /**
   * Raises an event, which no Go code need declare.
   * @param {string} topic
   * @param {unknown} payload
   */
  raise(topic, payload) {
    const header = headers();
    header.set("Reprise-Kind", "event");
    return this.call(topic, payload, header);
  }

  /**
   * Returns the state of a record, or undefined if the game has none.
   * @param {string} key
   */
  async stateOf(key) {
    try {
      return (await this.call("record.get", { key })).state;
    } catch (error) {
      if (!(error instanceof Refusal && error.code === 404)) throw error;
    }
  }

  /**
   * Joins, and handles one message at a time, in the game's order, until the game has stopped.
   * @param {Process} process
   */
  async serve({ name, commands, queries, barriers }) {
    /** @type {Record<string, Handlers>} */
    const handlers = { command: commands, query: queries };
    const handles = Object.entries(handlers).flatMap(([kind, byTopic]) => Object.keys(byTopic).map((topic) => ({ topic, kind })));
    const messages = this.#nats.subscribe("app.>"); // before joining, which raises the boot barrier
    await this.call("lifecycle.join", { process: name, handles, barriers: Object.keys(barriers) });

    for await (const message of messages) {
      if (!message.headers || message.headers.has("Nats-Service-Error-Code")) continue;
      const topic = message.subject.slice("app.".length);
      const payload = () => (message.data.length ? message.json() : {});
      const handler = handlers[message.headers.get("Reprise-Kind")]?.[topic];
      if (handler) {
        const outcome = await attempt(() => handler(payload()));
        await this.call("lifecycle.respond", { seq: Number(message.headers.get("Reprise-Seq")), ...outcome });
      } else if (topic === "lifecycle.barrier") {
        const call = /** @type {Barrier} */ (payload());
        if (!call.processes.includes(name)) continue;
        const { error } = await attempt(() => barriers[call.stage](call));
        await this.call("lifecycle.arrive", { process: name, barrier: call.barrier, error: error?.text }).catch(warn);
      } else if (topic === "lifecycle.stopped") {
        return this.#nats.close();
      }
    }
    throw new Error("the connection to the node is lost");
  }
}

/**
 * @param {() => unknown} work
 * @returns {Promise<{answer?: unknown, error?: {code: number, text: string}}>}
 */
async function attempt(work) {
  try {
    return { answer: await work() };
  } catch (error) {
    return { error: error instanceof Refusal ? { code: error.code, text: error.message } : { code: 500, text: String(error) } };
  }
}

/** @param {Error} error */
export function warn(error) {
  console.error(error.message);
}
