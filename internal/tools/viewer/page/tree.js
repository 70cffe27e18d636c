// Components by scene, and their fields: the tree that the state and a slot share.

import { empty, h, link } from "./dom.js";
import { count, shortId } from "./format.js";
import { inline, side } from "./json.js";
import { partLabel } from "./labels.js";
import { pageSize } from "./opened.js";

/** @typedef {import("./api.js").Component} Component */
/** @typedef {import("./api.js").Field} Field */

export class TreeView {
  /** @type {Map<string, boolean>} the components that the user unfolded or folded */
  #unfolded = new Map();
  #opened;
  #actions;

  /**
   * @param {import("./opened.js").Opened} opened
   * @param {{pick: (id: string, path: string) => void, listMessages: (id: string) => void}} [actions]
   */
  constructor(opened, actions) {
    this.#opened = opened;
    this.#actions = actions;
  }

  /**
   * @param {import("./api.js").Tree} tree
   * @param {string} find what the tree was searched for
   * @param {import("./api.js").Part[]} [parts] how sure the components are
   */
  draw(tree, find, parts = []) {
    if (tree.size === 0)
      return [
        find
          ? empty("No component matches", "Search by type, scene, process, the start of an id, or a value.")
          : empty("No components"),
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
          components.length === 0 && link("Show", () => this.#opened.show(`scene/${name}`, pageSize)),
        ),
        components.map((c) => this.#component(c, parts)),
        components.length > 0 && this.#opened.more(`scene/${name}`, components.length, size, "component"),
      ),
    );
    return [...scenes, this.#opened.more("scenes", scenes.length, tree.size, "scene")];
  }

  /**
   * @param {Component} c
   * @param {import("./api.js").Part[]} parts
   */
  #component(c, parts) {
    const part = parts.length > 1 ? (parts.find((p) => p.process === c.process) ?? parts[0]) : undefined;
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
        part?.exact === false ? partLabel(part) : c.process && h("span", "badge", c.process),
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
    const more = this.#opened.more(id + parent.path, parent.members.length, parent.size, "value", parent.from);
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
    const whole = Boolean(field.long) && this.#opened.has(id + field.path);
    const toggle = (/** @type {Event} */ event) => {
      event.stopPropagation();
      this.#opened.show(id + field.path, open || whole ? 0 : pageSize);
    };
    const row = h(
      "div",
      { className: "field", onclick: () => this.#actions?.pick(id, field.path) },
      (field.size > 0 || field.long) &&
        h("button", { className: "twist", ariaExpanded: String(open || whole), ariaLabel: "Open", onclick: toggle }),
      h(this.#actions ? "button" : "span", "label clip", field.label),
      open
        ? [h("span", "dim", count(field.size, "value")), field.list && field.size > pageSize && this.#goToIndex(id, field)]
        : h("span", whole ? "value whole" : { className: "value clip", title: field.value }, inline(field.value)),
      field.changed && !open && field.size === 0 && !whole && h("span", "was clip", "was ", side(field.was)),
    );
    row.classList.toggle("changed", Boolean(field.changed) && !open);
    row.classList.toggle("found", Boolean(field.found));
    row.style.setProperty("--depth", String(depth));
    for (const button of row.querySelectorAll("button")) button.dataset.key = button.className + id + field.path;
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
        this.#opened.show(id + list.path, pageSize);
        this.#opened.show(`from/${id}${list.path}`, Math.min(Number(input.value.replace(/\D/g, "")), list.size - 1));
      },
    });
    return input;
  }
}
