// The small labels that several panes share.

import { h } from "./dom.js";
import { digits, sentence } from "./format.js";

const hueCount = 8;

/** @type {Map<string, number>} */
const hues = new Map([["host", 0]]);

/**
 * The class that colours a process or a domain. Names take turns, so the first few all differ.
 * @param {string} name
 */
export function hue(name) {
  const process = name === "clock" || name === "task" ? "host" : name;
  if (!hues.has(process)) hues.set(process, hues.size % hueCount);
  return `hue-${hues.get(process)}`;
}

/** @param {string} source */
export function sourceLabel(source) {
  return h("span", { className: "source", title: source }, h("span", `dot ${hue(source)}`), h("span", "clip", source));
}

/** @param {string} kind */
export function kindLabel(kind) {
  return h("span", { className: `kind ${kind}`, title: kind }, kind.slice(0, 1).toUpperCase());
}

/**
 * A subject without its namespace, which is the same on every row.
 * @param {string} subject
 */
export const topic = (subject) => subject.slice(subject.indexOf(".") + 1);

/** @param {string} kind added, removed or changed */
export function diffLabel(kind) {
  return h("span", `badge ${kind === "added" ? "good" : kind === "removed" ? "bad" : "warn"}`, kind);
}

/** @type {Record<import("./api.js").Basis, string>} */
export const basisNames = {
  recorded: "exact: recorded",
  checked: "exact: replayed",
  unchecked: "unchecked",
  "other-build": "other build",
  earlier: "as of",
  unknown: "unknown",
};

/**
 * Says how sure the components of one process are.
 * @param {import("./api.js").Part} part
 */
export function partLabel({ process, basis, exact, meaning, as_of }) {
  const name = basis === "earlier" ? `as of ${digits(as_of)}` : basisNames[basis];
  const owner = !exact && process ? `${process}: ` : "";
  return h("span", { className: `badge ${exact ? "good" : "warn"}`, title: sentence(meaning) }, owner + name);
}

/** @param {import("./api.js").Part[]} parts */
export const processNames = (parts) => parts.map((part) => part.process || "the host").join(", ");
