// A client of a Reprise game. index.js gives it the game's topics, and index.d.ts their types.

import { nuid } from "@nats-io/nats-core";
import { Link, reopen, shielded } from "./link.js";
import { Refusal, refusalOf } from "./refusal.js";
import { read, Values } from "./values.js";
import { Watch } from "./watch.js";

/**
 * @typedef {import("./values.js").Form} Form
 * @typedef {import("./link.js").Msg} Msg
 * @typedef {import("./client.js").Options} Options
 * @typedef {import("./client.js").Process} Process
 * @typedef {{topics: Record<string, {payload?: Form, answer?: Form} | undefined>, types: Record<string, Form>}} Forms
 * @typedef {{topic: string, text: string, header: Record<string, string | undefined>, settle(reply: Msg | Error): void}} Call
 */

/** How long the oldest call waits for its reply before the calls are sent again. The game applies each once. */
const resendAfter = 5000;
const maxCalls = 10_000;
const topicPattern = /^[\w-]{1,64}\.[\w-]{1,64}$/;

export class Game {
  /** @type {import("./client.js").State} */
  state = "connected";
  /** @type {Promise<Error | undefined>} */
  closed;

  #forms;
  #values;
  #options;
  /** @type {Link | undefined} */
  #link;
  /** @type {Map<Call, string>} those with no reply yet, in the order of sending, to their reply subjects */
  #calls = new Map();
  /** @type {Set<(link: Link) => void>} what each new link needs */
  #standing = new Set();
  /** @type {Set<Watch>} */
  #watches = new Set();
  /** @type {(error?: Error) => void} */
  #ended = () => {};
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #resender;

  /**
   * @param {Forms} forms
   * @param {Options} options
   * @param {Link} link
   */
  constructor(forms, options, link) {
    this.#forms = forms;
    this.#values = new Values(forms.types);
    this.#options = options;
    this.closed = new Promise((resolve) => (this.#ended = resolve));
    this.#use(link);
    this.#become("connected");
  }

  /**
   * @param {Forms} forms
   * @param {Options} options
   */
  static async connect(forms, options) {
    return new Game(forms, options, await Link.open(await locate(options)));
  }

  /** @param {Link} link */
  #use(link) {
    this.#link = link;
    for (const setUp of this.#standing) setUp(link);
    for (const watch of this.#watches) watch.begin(link);
    this.#sendCalls();
    link.lost.then((cause) => this.#reconnect(cause));
  }

  /** @param {Error} cause */
  async #reconnect(cause) {
    if (this.#isClosed()) return;
    this.#link = undefined;
    for (const watch of this.#watches) watch.stop();
    const failed = (/** @type {Error} */ cause) => this.#become("reconnecting", cause);
    failed(cause);
    try {
      const link = await reopen(() => locate(this.#options), this.#options.patience ?? 60_000, () => !this.#isClosed(), failed);
      if (!link || this.#isClosed()) return link?.close(cause);
      this.#use(link);
      this.#become("connected");
    } catch (error) {
      await this.close(/** @type {Error} */ (error));
    }
  }

  #isClosed() {
    return this.state === "closed";
  }

  /**
   * @param {import("./client.js").State} state
   * @param {Error} [cause]
   */
  #become(state, cause) {
    this.state = state;
    shielded(() => this.#options.onState?.(state, cause));
  }

  /** @param {Error} [cause] */
  async close(cause) {
    if (this.#isClosed()) return;
    this.#become("closed", cause);
    for (const watch of this.#watches) watch.stop();
    const error = cause ?? new Error("the client is closed");
    for (const call of this.#calls.keys()) call.settle(error);
    this.#link?.close(error);
    this.#ended(cause);
  }

  /**
   * Returns the forms of a topic's numbers, if the client knows it. It throws if nothing could be sent or heard on it.
   * @param {string} topic
   */
  #formsOf(topic) {
    if (this.#isClosed()) throw new Error("the client is closed");
    if (!topicPattern.test(topic)) throw new Refusal(400, `"${topic}" is not a topic such as "scene.load": want DOMAIN.VERB, with no namespace`);
    return this.#forms.topics[topic];
  }

  /**
   * @param {string} topic
   * @param {unknown} [payload]
   * @param {{to?: string, event?: boolean}} [options]
   */
  async call(topic, payload, { to, event } = {}) {
    const forms = this.#formsOf(topic);
    if (this.#calls.size >= maxCalls) throw new Refusal(429, `${maxCalls} calls are waiting for their replies already`);
    const header = { "Nats-Msg-Id": nuid.next(), "Reprise-Wait": "1", "Reprise-To": to, "Reprise-Kind": event ? "event" : undefined };
    const text = this.#values.text(forms?.payload, payload);
    /** @type {Msg | Error} */
    const reply = await new Promise((resolve) => {
      /** @type {Call} */
      const call = {
        topic,
        text,
        header,
        settle: (reply) => {
          const isOldest = this.#calls.keys().next().value === call;
          this.#link?.listeners.delete(this.#calls.get(call) ?? "");
          this.#calls.delete(call);
          if (isOldest) this.#planResending();
          resolve(reply);
        },
      };
      if (this.#calls.set(call, "").size === 1) this.#planResending();
      this.#send(call);
    });
    if (reply instanceof Error) throw reply;
    const refusal = refusalOf(reply);
    if (refusal) throw refusal;
    return this.#values.from(forms?.answer, read(reply.string()));
  }

  /** @param {Call} call */
  #send(call) {
    const link = this.#link;
    if (!link) return;
    let subject = this.#calls.get(call) ?? "";
    if (!link.listeners.has(subject)) this.#calls.set(call, (subject = link.replySubject(call.settle))); // the reply to any copy will do
    try {
      link.send(call.topic, call.text, subject, call.header);
    } catch (error) {
      call.settle(/** @type {Error} */ (error));
    }
  }

  #planResending() {
    clearTimeout(this.#resender);
    if (this.#calls.size) this.#resender = setTimeout(() => this.#sendCalls(), resendAfter);
  }

  #sendCalls() {
    this.#planResending();
    for (const call of this.#calls.keys()) this.#send(call);
  }

  /**
   * Has something done now and on each later link, and returns what ends that.
   * @param {(link: Link) => import("@nats-io/nats-core").Subscription[]} subscribe
   */
  #keepUp(subscribe) {
    /** @type {import("@nats-io/nats-core").Subscription[]} */
    let subscriptions = [];
    const setUp = (/** @type {Link} */ link) => void (subscriptions = subscribe(link));
    this.#standing.add(setUp);
    if (this.#link) setUp(this.#link);
    return () => {
      this.#standing.delete(setUp);
      for (const subscription of subscriptions) subscription.unsubscribe();
    };
  }

  /**
   * @param {string} topic
   * @param {(payload: any, seq: number) => void} hear
   */
  subscribe(topic, hear) {
    const forms = this.#formsOf(topic);
    if (!forms && this.#options.player) {
      throw new Error(`this client has no event ${topic}: declare it bus.ForPlayers or bus.ForOnePlayer, list it in lifecycle.Raises, and generate the client again`);
    }
    const take = (/** @type {Msg} */ message) => {
      if (message.headers?.get("Reprise-Kind") === "event") hear(this.#values.from(forms?.payload, read(message.string())), seqOf(message));
    };
    return this.#keepUp((link) => link.eventPrefixes.map((prefix) => link.listen(prefix + topic, take)));
  }

  /**
   * @param {string} topic
   * @param {unknown} payload
   * @param {(answer: any, seq: number) => void} see
   * @param {import("./client.js").WatchOptions} [options]
   */
  watch(topic, payload, see, { to, onRefusal = console.error, onEnd } = {}) {
    const forms = this.#formsOf(topic);
    if (typeof see !== "function") throw new TypeError("watch takes a topic, a payload such as {}, and a function");
    const watch = new Watch(
      { topic, to, text: this.#values.text(forms?.payload, payload) },
      {
        answer: (json, seq) => see(this.#values.from(forms?.answer, json), seq),
        refusal: onRefusal,
        end: (refusal) => {
          this.#watches.delete(watch);
          if (refusal) onRefusal(refusal);
          onEnd?.();
        },
      },
    );
    this.#watches.add(watch);
    if (this.#link) watch.begin(this.#link);
    return () => {
      this.#watches.delete(watch);
      watch.stop();
    };
  }

  /** @param {boolean} hasFocus */
  async setFocus(hasFocus) {
    await this.call("application.changed", { subject: "focus", has_focus: hasFocus });
  }

  async quit() {
    await this.call("application.quit", { subject: "application" });
  }

  /** @param {string} key */
  async getRecord(key) {
    try {
      return (await this.call("record.get", { key })).state;
    } catch (error) {
      if (!(error instanceof Refusal && error.code === 404)) throw error;
    }
  }

  /**
   * @param {string} key
   * @param {unknown} state
   * @param {object} [more]
   */
  async putRecord(key, state, more) {
    await this.call("record.put", { key, type: key, state, ...more });
  }

  /** @param {Process} process */
  join({ name, barriers = {}, commands = {}, queries = {} }) {
    /** @type {Record<string, Record<string, (payload: any) => unknown>>} */
    const handlers = { command: commands, query: queries };
    const handles = Object.entries(handlers).flatMap(([kind, byTopic]) => Object.keys(byTopic).map((topic) => ({ topic, kind })));
    let turn = Promise.resolve(); // one message at a time, in the game's order
    const take = async (/** @type {string} */ topic, /** @type {Msg} */ message) => {
      const handler = handlers[message.headers?.get("Reprise-Kind") ?? ""]?.[topic];
      if (handler) {
        const outcome = await attempt(async () => {
          const answer = await handler(read(message.string()));
          this.#values.text(undefined, answer); // so that the sender hears if it cannot be sent
          return answer;
        });
        await this.call("lifecycle.respond", { seq: seqOf(message), ...outcome });
      } else if (topic === "lifecycle.barrier") {
        /** @type {import("./client.js").Barrier} */
        const barrier = read(message.string());
        if (!barrier.processes.includes(name)) return;
        const { error } = await attempt(() => barriers[barrier.stage]?.(barrier));
        await this.call("lifecycle.arrive", { process: name, barrier: barrier.barrier, error: error?.text });
      }
    };
    return new Promise((resolve, reject) => {
      this.#keepUp((link) => {
        const subscription = link.listen(link.sendPrefix + (handles.length ? ">" : "lifecycle.barrier"), (message) => {
          if (!refusalOf(message)) turn = turn.then(() => take(message.subject.slice(link.sendPrefix.length), message)).catch(console.error);
        });
        this.call("lifecycle.join", { process: name, handles, barriers: Object.keys(barriers) }).then(() => resolve(undefined), reject);
        return [subscription];
      });
    });
  }
}

/** @param {Options} options */
async function locate(options) {
  const url = typeof options?.url === "function" ? await options.url() : options?.url;
  if (!/^\s*(nats|tls|wss?):\/\//.test(url)) throw new TypeError("want the option url, starting with nats://, tls://, ws:// or wss://");
  return { ...options, url };
}

/** @param {Msg} message */
function seqOf(message) {
  return Number(message.headers?.get("Reprise-Seq"));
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
