// Builds elements. Strings only ever become text nodes, so nothing from a log
// or a save can turn into markup.

/** @typedef {Node | string | false | null | undefined} Child */

const invisible = /[\0-\x08\x0b-\x1f\x7f-\x9f\p{Bidi_Control}]/gu;

/**
 * Spells out the characters that would hide text or reorder it.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(invisible, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
}

/**
 * Replaces an element's children. If one of them has the focus, the new one with the same data-key gets it.
 * @template {Element} E
 * @param {E} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  element.replaceChildren();
  append(element, children);
  const heir = key && element.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
  return element;
}

/**
 * @param {Element} element
 * @param {(Child | Child[])[]} children
 */
function append(element, children) {
  for (const child of children) {
    if (Array.isArray(child)) append(element, child);
    else if (child) element.append(typeof child === "string" ? visible(child) : child);
  }
}

/**
 * Makes an element.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties its properties, or just its classes
 * @param {...(Child | Child[])} children
 */
export function h(tag, properties, ...children) {
  const element = document.createElement(tag);
  if (typeof properties !== "string")
    Object.assign(element, properties, properties.title && { title: visible(properties.title) });
  else if (properties) element.className = properties;
  append(element, children);
  return element;
}

/**
 * Makes an SVG element.
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return fill(element, ...children);
}

/**
 * Finds an element of index.html.
 * @template {HTMLElement} [E=HTMLElement]
 * @param {string} id
 * @param {new () => E} [type]
 * @returns {E}
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof (type ?? HTMLElement))) throw new Error(`index.html lacks #${id}`);
  return /** @type {E} */ (element);
}

/**
 * Fills an element, or hides it if there is nothing to say.
 * @param {HTMLElement} element
 * @param {...Child} children
 */
export function say(element, ...children) {
  fill(element, children).hidden = !children.some(Boolean);
}

/**
 * What a pane shows in place of its content.
 * @param {string} title
 * @param {...Child} advice
 */
export function empty(title, ...advice) {
  return h("div", "empty", h("strong", "", title), advice.length > 0 && h("p", "", advice));
}

/**
 * A button that closes a banner.
 * @param {() => void} onclick
 */
export function closer(onclick) {
  return h("button", { className: "icon quiet", title: "Close", onclick }, svg("svg", {}, svg("use", { href: "#i-close" })));
}

/**
 * A button that looks like a link.
 * @param {string} text
 * @param {() => void} onclick
 */
export function link(text, onclick) {
  return h("button", { className: "link", type: "button", onclick }, text);
}

/**
 * Lets a row be chosen by the pointer, and by Tab and then Enter or Space.
 * @template {HTMLElement} E
 * @param {E} row
 * @param {string | number} key tells it from the other rows
 * @param {() => void} choose
 */
export function choosable(row, key, choose) {
  row.tabIndex = 0;
  row.dataset.key = String(key);
  row.onclick = choose;
  row.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    choose();
  };
  return row;
}

/**
 * A list of names and values, without those whose value is missing.
 * @param {[string, Child][]} pairs
 */
export function facts(pairs) {
  return h(
    "dl",
    "facts",
    pairs.flatMap(([name, value]) => (value ? [h("dt", "", name), h("dd", "", value)] : [])),
  );
}

/**
 * Scrolls a pane so that a row is in view, and centres one that was far away.
 * @param {HTMLElement} pane
 * @param {Element | null | undefined} row
 */
export function reveal(pane, row) {
  if (!row) return;
  const outer = pane.getBoundingClientRect();
  const inner = row.getBoundingClientRect();
  const margin = Math.min(2 * inner.height, outer.height / 4);
  const off = Math.min(0, inner.top - outer.top - margin) || Math.max(0, inner.bottom - outer.bottom + margin);
  pane.scrollTop += Math.abs(off) > 3 * inner.height ? inner.top - outer.top - (outer.height - inner.height) / 2 : off;
}

/**
 * Waits while the pointer is pressed in a pane, where a redraw would swallow the click.
 * @param {HTMLElement} pane
 * @param {AbortSignal} signal
 */
export async function unpressed(pane, signal) {
  while (pane.matches(":active")) await new Promise(requestAnimationFrame);
  signal.throwIfAborted();
}
