// The keyboard, and the dialog that lists its keys.

import { zoom } from "./axis.js";
import { byId, fill, h } from "./dom.js";
import { toggleFollow, toggleTheme } from "./header.js";
import { closeHistory } from "./history.js";
import { goToCause, goToEffect } from "./message.js";
import { stepMessage } from "./messages.js";
import { go, place } from "./place.js";
import { session } from "./session.js";
import { timeSteps } from "./timings.js";
import { select, step, stepMark } from "./travel.js";
import { findDivergence } from "./verdict.js";

const dialog = byId("keys", HTMLDialogElement);

/** @type {{does: string, keys: Record<string, () => void>, anyTab?: boolean}[]} */
const bindings = [
  { does: "Previous or next step", keys: { ArrowLeft: () => step(-1), ArrowRight: () => step(1) } },
  { does: "Previous or next message in the list", keys: { ArrowUp: () => stepMessage(-1), ArrowDown: () => stepMessage(1) } },
  { does: "Previous or next mark on the timeline", keys: { "[": () => stepMark(-1), "]": () => stepMark(1) } },
  { does: "Start or end of the session", keys: { Home: () => select(session.first_seq), End: () => select(session.last_seq) } },
  { does: "The message's cause, or its first effect", keys: { c: goToCause, e: goToEffect } },
  { does: "Go to a seq or a time", keys: { g: () => byId("goto").focus() } },
  { does: "Search the messages", keys: { "/": () => byId("filters").querySelector("input")?.select() } },
  { does: "Zoom in or out", keys: { "+": () => zoom(2), "-": () => zoom(0.5) } },
  { does: "Show the whole session", keys: { 0: () => go({ from: 0, to: 0 }) } },
  { does: "Find the first divergence", keys: { d: findDivergence } },
  { does: "Time the steps in the shown range", keys: { p: timeSteps } },
  { does: "Follow a running session", keys: { f: toggleFollow } },
  { does: "Close the history", keys: { Escape: closeHistory } },
  { does: "Light or dark", keys: { t: toggleTheme }, anyTab: true },
  { does: "This list", keys: { "?": () => dialog.showModal() }, anyTab: true },
];

/** @type {Record<string, string>} */
const aliases = { h: "ArrowLeft", l: "ArrowRight", k: "ArrowUp", j: "ArrowDown", "=": "+" };
/** @type {Record<string, string>} */
const caps = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };

/** @param {KeyboardEvent} event */
function press(event) {
  const { target } = event;
  if (dialog.open || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
    if (event.key === "Escape" || event.key === "Enter") target.blur();
    return;
  }
  const typed = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const key = aliases[typed] ?? typed;
  const binding = bindings.find((b) => key in b.keys && (b.anyTab || place.tab === "log"));
  if (!binding) return;
  event.preventDefault();
  binding.keys[key]();
}

export function startKeys() {
  const cap = (/** @type {string} */ key) => h("kbd", "", caps[key] ?? (key.length === 1 ? key.toUpperCase() : key));
  fill(
    dialog.children[1],
    bindings.flatMap(({ does, keys }) => [h("dt", "", Object.keys(keys).map(cap)), h("dd", "", does)]),
  );
  byId("help").onclick = () => dialog.showModal();
  addEventListener("keydown", press);
}
