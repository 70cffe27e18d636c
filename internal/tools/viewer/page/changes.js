// What the chosen step changed, as far as that is known.

import { choosable, h } from "./dom.js";
import { count, seqs, shortId } from "./format.js";
import { fromTo } from "./json.js";
import { diffLabel, processNames } from "./labels.js";

/** @typedef {import("./api.js").Part} Part */

/**
 * Lists the step's changes. A process of which the log lacks those gets a
 * heading of its own, with the last that it does have.
 * @param {import("./api.js").State} state
 * @param {import("./opened.js").Opened} opened
 * @param {(id: string, field: string) => void} pick
 */
export function drawChanges({ parts, input, through }, opened, pick) {
  /** @param {Part} part */
  const rowsOf = ({ changes }) => [
    ...changes.records.flatMap((record) => recordRows(record, opened, pick)),
    opened.more("changes", changes.records.length, changes.size, "component"),
  ];
  const known = parts.filter((part) => part.since === input && part.as_of === through);
  const others = parts.filter((part) => !known.includes(part));
  const size = known.reduce((sum, part) => sum + part.changes.size, 0);
  const nothing = size === 0 && known.length > 0 && (others.length > 0 ? `Nothing in ${processNames(known)}.` : "Nothing.");
  const unknown = others.length > 0 && `Not known${parts.length > 1 ? ` for ${processNames(others)}` : ""}.`;
  return [
    heading("Changed in this step", size),
    ...known.flatMap(rowsOf),
    (nothing || unknown) && h("p", "more", nothing, " ", unknown),
    ...others
      .filter((part) => part.changes.size > 0)
      .flatMap((part) => [heading(`Changed in ${seqs(part.since, part.as_of)}`, part.changes.size), ...rowsOf(part)]),
  ];
}

/**
 * @param {string} title
 * @param {number} size
 */
const heading = (title, size) => h("h3", "", title, size > 0 && h("span", "dim clip", count(size, "component")));

/**
 * @param {import("./api.js").Diff["records"][number]} record
 * @param {import("./opened.js").Opened} opened
 * @param {(id: string, field: string) => void} pick
 */
function recordRows({ id, type, kind, changes, size }, opened, pick) {
  const row = (/** @type {string} */ field, /** @type {Node} */ change) =>
    choosable(
      h("div", "change", h("span", "what clip", type, h("span", "dim", ` ${shortId(id)}`), ` ${field}`), change),
      id + field,
      () => pick(id, /^[.[]/.test(field) ? field : "."),
    );
  if (kind !== "changed") return [row("", diffLabel(kind))];
  return [...changes.map((c) => row(c.field, fromTo(c))), opened.more(`changes/${id}`, changes.length, size, "field")];
}
