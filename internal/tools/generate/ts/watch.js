// A copy of a query's answer, kept up to date by the host's patches.

import { applyPatch } from "./patch.js";
import { refusalOf } from "./refusal.js";
import { read } from "./values.js";

/** @typedef {import("./link.js").Link} Link */

/** How many updates may be on their way. */
const window = "8";
/** The host says something every 5 seconds. */
const silence = 10_000;
/** How long to wait if the host has no room for a watch that was under way. */
const crowded = 500;
const utf8 = new TextDecoder();

export class Watch {
  #version = "new";
  /** @type {Uint8Array} */
  #answer = new Uint8Array();
  /** @type {Link | undefined} */
  #link;
  #reply = "";
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /**
   * @param {{topic: string, text: string, to?: string}} query
   * @param {{answer(json: unknown, seq: number): void, refusal(refusal: Error): void, end(refusal?: Error): void}} tell
   */
  constructor(query, tell) {
    this.query = query;
    this.tell = tell;
  }

  /**
   * Begins anew, from the answer that it has.
   * @param {Link} link
   */
  begin(link) {
    this.stop();
    this.#link = link;
    this.#reply = link.replySubject((update) => this.#take(link, update));
    this.#askForMore(link);
  }

  stop() {
    clearTimeout(this.#timer);
    this.#link?.listeners.delete(this.#reply);
    this.#ask("stop");
    this.#link = undefined;
  }

  /** @param {string} version */
  #ask(version) {
    const { topic, text, to } = this.query;
    this.#link?.send(topic, text, this.#reply, { "Reprise-Watch": version, "Reprise-Window": window, "Reprise-Patch": "vcdiff", "Reprise-To": to });
  }

  /** @param {Link} link */
  #askForMore(link) {
    this.#ask(this.#version);
    this.#beginAfter(link, silence);
  }

  /**
   * @param {Link} link
   * @param {number} delay
   */
  #beginAfter(link, delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.begin(link), delay);
  }

  /**
   * @param {Link} link
   * @param {import("./link.js").Msg} update
   */
  #take(link, update) {
    const [version, base, seq] = ["Reprise-Watch", "Reprise-Base", "Reprise-Seq"].map((name) => update.headers?.get(name) ?? "");
    const refusal = refusalOf(update);
    if (!version && refusal?.code === 429 && this.#version !== "new") return this.#beginAfter(link, crowded);
    if (!version || version === "end") {
      this.stop();
      return this.tell.end(refusal);
    }
    if (base && base !== this.#version) return this.begin(link);

    const isNews = version !== this.#version;
    if (isNews && !refusal) this.#answer = base ? applyPatch(this.#answer, update.data) : update.data;
    this.#version = version;
    this.#askForMore(link);
    if (isNews && refusal) this.tell.refusal(refusal);
    else if (isNews) this.tell.answer(read(utf8.decode(this.#answer)), Number(seq));
  }
}
