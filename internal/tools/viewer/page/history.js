// A field's history: the inputs that changed it, and a plot if it is a number.

import { stream } from "./api.js";
import { shown } from "./axis.js";
import { byId, choosable, empty, fill, h, link, reveal, say, unpressed } from "./dom.js";
import { clock, count, digits, percent, seqs, shortId } from "./format.js";
import { fromTo } from "./json.js";
import { basisNames, sourceLabel, topic } from "./labels.js";
import { Latest } from "./latest.js";
import { go, place, watch } from "./place.js";
import { showPlot } from "./plot.js";
import { onSession, session, watchLog } from "./session.js";
import { select } from "./travel.js";

/** @typedef {import("./api.js").History} History */

/** A growing session is read again after a second, or after four times as long as it took. */
const leastRest = 1000;
const restShare = 4;

const pane = byId("history");
const rows = byId("history-rows");
const latest = new Latest(pane, (problem) => {
  show(null);
  fill(byId("history-count"));
  fill(rows, empty("No history to show", problem));
});

/** @type {History | null} */
let history = null;
let again = 0;
let took = 0;
/** Whether the whole history is too long to plot in full. It is then read for the shown range only. */
let long = false;

/** Whether the history that is shown reaches to the end. */
const complete = () => history !== null && (history.replaying || history.progress === 1);
const narrowed = () => long && place.to > place.from;

/** @param {boolean} [quietly] whether what is shown stays until the whole answer is there */
function load(quietly = false) {
  latest.cancel();
  clearTimeout(again);
  again = 0;
  pane.hidden = !byId("log").classList.toggle("with-history", place.id !== "");
  if (!place.id) return;
  if (!quietly) {
    long = false;
    show(null);
  }
  latest.run(async (signal) => {
    const { id, field, seq } = place;
    const [end, started] = [session.last_seq, performance.now()];
    const range = narrowed() ? { axis: place.axis, ...shown() } : null;
    for await (const fuller of stream("history", { session: session.name, id, field, seq, ...range }, signal)) {
      long ||= fuller.thinned;
      if (!range && narrowed()) return load(true);
      await unpressed(rows, signal);
      if (!quietly || fuller.replaying || fuller.progress === 1) show(fuller);
    }
    took = performance.now() - started;
    if (session.last_seq > end) loadAgain();
  });
}

function loadAgain() {
  again ||= setTimeout(() => load(true), Math.max(leastRest, restShare * took));
}

/** @param {import("./api.js").Edit} edit */
function row(edit) {
  const ranged = edit.since !== edit.seq;
  const title = `One of ${seqs(edit.since, edit.seq)} made this change; the log has no state from between them.`;
  const input = ranged
    ? h("span", { className: "badge warn", title }, `since ${digits(edit.since)}`)
    : [!edit.exact && h("span", "badge warn", basisNames[edit.basis]), topic(edit.subject)];
  const element = h(
    "tr",
    "",
    h("td", "dim", String(edit.seq)),
    h("td", "dim", clock(edit.time)),
    h("td", "", input),
    h("td", "", !ranged && sourceLabel(edit.source)),
    h("td", "", edit.field !== place.field && `${edit.field} `, fromTo(edit)),
  );
  return choosable(element, edit.seq + edit.field, () => select(edit.seq));
}

/** @param {History | null} of */
function summary(of) {
  if (!of || of.progress < 1) return `${of?.replaying ? "Replaying" : "Reading"}… ${percent(of?.progress ?? 0)}`;
  const unlisted = of.before + of.after;
  const total = count(of.edits.length + unlisted, "change") + (narrowed() ? " in the shown range" : "");
  return unlisted > 0 ? [`${total}. `, link("List near the cursor", () => load(true))] : total;
}

/** @param {History} of */
function doubt({ exact, basis, meaning, trouble, replaying }) {
  if (trouble) return `It ends where the log cannot be read. ${trouble}`;
  const unplayable = basis === "unknown" ? " This build cannot replay those." : "";
  const advice = session.has_code ? unplayable : " The game's own view command fills those in.";
  return !exact && !replaying && `Changes may be missing: the state after some steps is ${meaning}.${advice}`;
}

/** @param {History | null} fresh */
function show(fresh) {
  const same = fresh && history && JSON.stringify(fresh.edits) === JSON.stringify(history.edits) && fresh.edits.length > 0;
  history = fresh;
  fill(byId("history-field"), `${fresh?.type ?? ""} `, h("span", "dim", shortId(place.id)), ` ${place.field}`);
  showPlot(fresh?.points ?? [], complete());
  fill(byId("history-count"), summary(fresh));
  say(byId("history-note"), fresh && doubt(fresh));
  if (same) return highlight();
  if (!fresh?.edits.length) {
    fill(
      rows,
      fresh?.progress === 1 &&
        empty(
          fresh.exact && fresh.type
            ? `It never changes in ${narrowed() ? "the shown range" : "this session"}`
            : "No change is known",
        ),
    );
    return;
  }
  const head = h(
    "tr",
    "",
    ["Seq", "Time", "Input", "Source", "Change"].map((name) => h("th", "", name)),
  );
  fill(rows, h("table", "", h("thead", "", head), h("tbody", "", fresh.edits.map(row))));
  highlight();
}

/** Marks the change that gave the field the value it has at the cursor. */
function highlight() {
  if (!history) return;
  const { edits, after } = history;
  const i = edits.findLastIndex((edit) => edit.seq <= place.seq);
  const known = i < edits.length - 1 || (after === 0 && complete()) || edits[i]?.seq === place.seq;
  const element = known ? rows.querySelectorAll("tbody tr")[i] : undefined;
  if (element?.ariaCurrent) return;
  rows.querySelector("[aria-current]")?.removeAttribute("aria-current");
  element?.setAttribute("aria-current", "true");
  reveal(rows, element);
}

/** Closes the pane. If the focus was in it, that goes back to the field. */
export function closeHistory() {
  const field = document.querySelector("#components [aria-current] .label");
  if (pane.contains(document.activeElement)) (field instanceof HTMLElement ? field : byId("track")).focus();
  go({ id: "", field: "" });
}

export function startHistory() {
  byId("history-close").onclick = closeHistory;
  watchLog(["id", "field"], () => load());
  watch(["seq"], highlight);
  new ResizeObserver(() => reveal(rows, rows.querySelector("[aria-current]"))).observe(rows);
  watch(["from", "to"], () => long && load(true));
  onSession((switched) => !switched && place.id && pane.ariaBusy !== "true" && loadAgain());
}
