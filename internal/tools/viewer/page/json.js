// Shows JSON text. It is never parsed into JavaScript values, which would round
// 64-bit numbers and reorder keys.

import { h } from "./dom.js";

/** The longest text that is coloured and indented. */
const maxColoured = 50_000;
/** The deepest indentation. */
const maxIndent = 20;

// A string may lack its closing quote, where the server has clipped the text.
const tokens = /"(?:[^"\\]|\\.)*"?(?:\s*:)?|[{[]\s*[}\]]|[{}[\],]|[^\s"{}[\],]+/g;

/** @param {string} token */
function colour(token) {
  if (token[0] === '"') {
    const key = token.length > 2 && /"\s*:$/.test(token);
    return key ? h("span", "key", token.replace(/\s*:$/, ": ")) : h("span", "string", token);
  }
  return /^[-\w]/.test(token) ? h("span", /^[-\d]/.test(token) ? "number" : "word", token) : token;
}

/**
 * JSON on one line. Without its start, it cannot be coloured.
 * @param {string} text
 */
export function inline(text) {
  if (text.length > maxColoured || text.startsWith("…")) return h("span", "json plain", text);
  return h(
    "span",
    "json",
    (text.match(tokens) ?? []).map((token) => (token === "," ? ", " : colour(token))),
  );
}

/**
 * JSON with a line for each member.
 * @param {string} text
 */
export function indented(text) {
  if (text.length > maxColoured) return h("pre", "json", text);
  let depth = 0;
  const newline = () => "\n" + "  ".repeat(Math.max(0, Math.min(depth, maxIndent)));
  const parts = (text.match(tokens) ?? []).map((token) => {
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    if (token === "{" || token === "[" || token === ",") return token + newline();
    return token === "}" || token === "]" ? newline() + token : colour(token);
  });
  return h("pre", "json", parts);
}

/** @param {import("./api.js").Change} change */
export function fromTo({ from, to }) {
  return h(
    "span",
    { className: "from-to", title: `${from ?? "absent"}\n→ ${to ?? "absent"}` },
    side(from),
    h("span", "arrow", " → "),
    side(to),
  );
}

/**
 * One side of a change, which may be absent.
 * @param {string | undefined} text
 */
export function side(text) {
  return text ? inline(text) : h("span", "absent", "absent");
}
