// Components by scene, and their fields: the tree that the state and a slot share.

import { empty, h, link } from "./dom.js";
import { count, digits, shortId } from "./format.js";
import { inline, side } from "./json.js";

/** @typedef {import("./api.js").Component} Component */
/** @typedef {import("./api.js").Field} Field */

/** How many more items a click brings. */
const pageSize = 100;

/**
 * The server sends only what is open, so that a huge state costs no more to
 * show than a small one. A TreeView remembers what that is.
 */
export class TreeView {
  /** @type {Map<string, number>} how many items are shown of each list that the user opened */
  #open = new Map();
  /** @type {Map<string, boolean>} the components that the user unfolded or folded */
  #unfolded = new Map();
  #reload;
  #actions;

  /**
   * @param {() => void} reload fetches the tree again
   * @param {{pick: (id: string, path: string) => void, listMessages: (id: string) => void}} [actions]
   */
  constructor(reload, actions) {
    this.#reload = reload;
    this.#actions = actions;
  }

  /** The value of the request's "open" parameter. */
  get open() {
    return JSON.stringify(Object.fromEntries(this.#open));
  }

  /**
   * @param {import("./api.js").Tree} tree
   * @param {string} find what the tree was searched for
   */
  draw(tree, find) {
    if (tree.size === 0)
      return [
        find ? empty("No component matches", "Search by type, scene, process or the start of an id.") : empty("No components"),
      ];
    const scenes = tree.scenes.map(({ name, size, components }) =>
      h(
        "section",
        "",
        h(
          "h3",
          "scene-name",
          h("span", "clip", name || "Global"),
          h("span", "dim", count(size, "component")),
          components.length === 0 && link("Show", () => this.#show(`scene/${name}`, pageSize)),
        ),
        components.map((c) => this.#component(c)),
        components.length > 0 && this.#more(`scene/${name}`, components.length, size, "component"),
      ),
    );
    return [...scenes, this.#more("scenes", scenes.length, tree.size, "scene")];
  }

  /** @param {Component} c */
  #component(c) {
    const listMessages = this.#actions?.listMessages;
    const element = h(
      "details",
      { className: `component${c.state.changed ? " changed" : ""}`, open: this.#unfolded.get(c.id) ?? !c.built_in },
      h(
        "summary",
        "",
        h("strong", "clip", c.type),
        h("span", { className: "mono dim", title: c.id }, shortId(c.id)),
        c.version > 1 && h("span", "badge", `v${c.version}`),
        c.process && h("span", "badge", c.process),
        h("span", "gap"),
        listMessages && link("Messages", () => listMessages(c.id)),
      ),
      c.state.size > 0 ? this.#members(c.id, c.state, 0) : c.state.value !== "{}" && this.#field(c.id, c.state, 0),
    );
    element.dataset.type = c.type;
    element.ontoggle = () => (element.open === c.built_in ? this.#unfolded.set(c.id, element.open) : this.#unfolded.delete(c.id));
    return element;
  }

  /**
   * @param {string} id
   * @param {Field} parent
   * @param {number} depth
   * @returns {HTMLElement[]}
   */
  #members(id, parent, depth) {
    if (!parent.members) return [];
    const rows = parent.members.flatMap((field) => [this.#field(id, field, depth), ...this.#members(id, field, depth + 1)]);
    const more = this.#more(id + parent.path, parent.members.length, parent.size, "value", parent.from);
    more?.style.setProperty("--depth", String(depth));
    return more ? [...rows, more] : rows;
  }

  /**
   * @param {string} id
   * @param {Field} field
   * @param {number} depth
   */
  #field(id, field, depth) {
    const open = Boolean(field.members);
    const toggle = (/** @type {Event} */ event) => {
      event.stopPropagation();
      this.#show(id + field.path, open ? 0 : pageSize);
    };
    const row = h(
      "div",
      { className: `field${field.changed && !open ? " changed" : ""}`, onclick: () => this.#actions?.pick(id, field.path) },
      field.size > 0 && h("button", { className: "twist", ariaExpanded: String(open), ariaLabel: "Members", onclick: toggle }),
      h(this.#actions ? "button" : "span", "label clip", field.label),
      open
        ? [h("span", "dim", count(field.size, "value")), field.list && field.size > pageSize && this.#goToIndex(id, field)]
        : h("span", { className: "value clip", title: field.value }, inline(field.value)),
      field.changed && !open && field.size === 0 && h("span", "was clip", "was ", side(field.was)),
    );
    row.style.setProperty("--depth", String(depth));
    Object.assign(row.dataset, { id, path: field.path });
    return row;
  }

  /**
   * An input for the index at which a long list is shown.
   * @param {string} id
   * @param {Field} list
   */
  #goToIndex(id, list) {
    const input = h("input", {
      className: "index",
      inputMode: "numeric",
      placeholder: "Go to index",
      ariaLabel: `Go to an index of ${list.label}`,
      value: list.from ? String(list.from) : "",
      onclick: (event) => event.stopPropagation(),
      onchange: () => {
        this.#open.set(id + list.path, pageSize);
        this.#show(`from/${id}${list.path}`, Math.min(Number(input.value.replace(/\D/g, "")), list.size - 1));
      },
    });
    return input;
  }

  /**
   * @param {string} key
   * @param {number} shown
   * @param {number} size
   * @param {string} noun
   * @param {number} skipped how many come before those that are shown
   */
  #more(key, shown, size, noun, skipped = 0) {
    if (skipped + shown >= size) return null;
    return h(
      "p",
      "more",
      `${digits(shown)} of ${count(size, noun)}. `,
      link("Show more", () => this.#show(key, shown + pageSize)),
    );
  }

  /**
   * @param {string} key
   * @param {number} items
   */
  #show(key, items) {
    if (items > 0) this.#open.set(key, items);
    else this.#open.delete(key);
    this.#reload();
  }
}
