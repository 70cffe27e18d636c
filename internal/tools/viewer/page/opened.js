// The server sends only what is open, so that a huge state costs no more to
// show than a small one. An Opened remembers what that is.

import { h, link } from "./dom.js";
import { count, digits } from "./format.js";

/** How many more items a click brings. */
export const pageSize = 100;
/** The server lists no more than this. */
const maxItems = 10_000;

export class Opened {
  /** @type {Map<string, number>} how many items are shown of each list */
  #items = new Map();
  #reload;

  /** @param {() => void} reload fetches what is shown again */
  constructor(reload) {
    this.#reload = reload;
  }

  /** The value of a request's "open" parameter. */
  get param() {
    return JSON.stringify(Object.fromEntries(this.#items));
  }

  /** @param {string} key */
  has(key) {
    return this.#items.has(key);
  }

  /**
   * @param {string} key
   * @param {number} items 0 closes it
   */
  show(key, items) {
    if (items > 0) this.#items.set(key, items);
    else this.#items.delete(key);
    this.#reload();
  }

  /**
   * The line under a list that is not whole.
   * @param {string} key
   * @param {number} shown
   * @param {number} size
   * @param {string} noun
   * @param {number} skipped how many come before those that are shown
   */
  more(key, shown, size, noun, skipped = 0) {
    if (skipped + shown >= size) return null;
    const rest =
      shown < maxItems ? link("Show more", () => this.show(key, shown + pageSize)) : "The command line lists them all.";
    return h("p", "more", `${digits(shown)} of ${count(size, noun)}. `, rest);
  }
}
