// The message list: a window of rows around the cursor, which grows at either
// end as it is scrolled.

import { get } from "./api.js";
import { byId, empty, fill, h, link, reveal, say } from "./dom.js";
import { clock, percent, shortId } from "./format.js";
import { inline } from "./json.js";
import { kindLabel, sourceLabel, topic } from "./labels.js";
import { Latest } from "./latest.js";
import { bind, go, place, watch } from "./place.js";
import { hasMessages, onSession, session, watchLog } from "./session.js";
import { select } from "./travel.js";

/** @typedef {import("./api.js").Message} Message */

const pageSize = 32;
const maxRows = 400;
/** More rows are fetched when an end of the list is this near, in pixels. */
const nearEnd = 200;

const noFilter = { text: "", subject: "", source: "", kind: "", involving: "" };
const filterKeys = /** @type {(keyof typeof noFilter)[]} */ (Object.keys(noFilter));

const list = byId("rows");
const status = byId("searching");
/** Made once, since replacing it under the pointer would swallow a click. */
const noMatch = empty(
  "No message matches",
  link("Clear the filters", () => go(noFilter)),
);
const loading = new Latest(byId("messages"), (problem) => {
  forget();
  fill(list, empty("No messages to show", problem));
  say(status);
});
const growing = new Latest(status, (problem) => say(status, problem));

/** @type {Message[]} every match between before and after, which are not searched yet */
let messages = [];
let before = 0;
let after = 0;
/** The query that the rows answer, as text. */
let listed = "";
/** Why the list cannot grow further at an end. */
let trouble = { before: "", after: "" };

const query = () => ({ session: session.name, ...Object.fromEntries(filterKeys.map((key) => [key, place[key]])) });
const covers = () => listed === JSON.stringify(query()) && before < place.seq && place.seq < after;

function forget() {
  growing.cancel();
  messages = [];
  listed = "";
}

/** @param {Message} m */
function row(m) {
  const element = h(
    "div",
    {
      className: `row${m.seq === m.input ? " input" : ""}${m.error ? " refused" : ""}`,
      role: "option",
      onclick: () => select(m.seq),
    },
    h("span", "seq", String(m.seq)),
    h("span", "time", clock(m.time)),
    kindLabel(m.kind),
    h("span", "subject clip", topic(m.subject)),
    h("span", "data clip", m.error ?? (m.data !== "{}" && inline(m.data))),
    sourceLabel(m.source),
  );
  element.dataset.seq = String(m.seq);
  return element;
}

function show() {
  if (!hasMessages()) {
    forget();
    return void fill(list, empty("No messages yet", "This session has recorded nothing."));
  }
  if (covers()) return highlight();
  loading.run(async (signal) => {
    if (covers()) return highlight();
    growing.cancel();
    const [asked, seq] = [query(), place.seq];
    const [earlier, later] = await Promise.all([
      get("messages", { ...asked, from: seq - 1, back: true, limit: pageSize }, signal),
      get("messages", { ...asked, from: seq, limit: pageSize }, signal),
    ]);
    growing.cancel();
    messages = [...earlier.messages, ...later.messages];
    [before, after, listed] = [earlier.next, later.next, JSON.stringify(asked)];
    trouble = { before: earlier.trouble ?? "", after: later.trouble ?? "" };
    list.style.setProperty("--seq-width", `${String(session.last_seq).length}ch`);
    list.style.setProperty("--time-width", `${clock(session.end).length}ch`);
    fill(list, messages.map(row));
    highlight(seq);
  });
}

/** Marks the chosen row or, if the filter hides it, the gap where it would be. */
function highlight(seq = place.seq) {
  for (const old of list.querySelectorAll(".nearest, [aria-selected]")) {
    old.classList.remove("nearest");
    old.ariaSelected = null;
  }
  const i = messages.findIndex((m) => m.seq >= seq);
  if (messages[i]?.seq === seq) list.children[i].ariaSelected = "true";
  else if (i >= 0) list.children[i].classList.add("nearest");
  if (messages.length > 0) reveal(list, list.children[i] ?? list.lastElementChild);
  grow();
}

/**
 * The end of the list that needs more rows, if one does. The less searched comes first.
 * @returns {"before" | "after" | null}
 */
function wantedEnd() {
  const up = before >= session.first_seq && !trouble.before && list.scrollTop < nearEnd;
  const down = after <= session.last_seq && !trouble.after && list.scrollHeight - list.scrollTop - list.clientHeight < nearEnd;
  if (up && down) return place.seq - before < after - place.seq ? "before" : "after";
  return up ? "before" : down ? "after" : null;
}

function grow() {
  if (!listed || status.ariaBusy === "true" || place.tab !== "log") return;
  growing.run(async (signal) => {
    for (let end = wantedEnd(); end; end = wantedEnd()) {
      const back = end === "before";
      const page = await get("messages", { ...JSON.parse(listed), from: back ? before : after, back, limit: pageSize }, signal);
      const wasEmpty = messages.length === 0;
      if (wasEmpty) fill(list);
      trouble[end] = page.trouble ?? "";
      (back ? prepend : append)(page);
      if (wasEmpty) highlight();
      const searched = (after - before - 1) / (session.last_seq - session.first_seq + 1);
      say(status, page.messages.length < pageSize && wantedEnd() && `Searching… ${percent(searched)}`);
    }
    say(status, trouble.after || trouble.before);
    if (messages.length === 0 && !noMatch.isConnected) fill(list, noMatch);
  });
}

/** @param {import("./api.js").Page} page */
function prepend(page) {
  const height = list.scrollHeight - list.scrollTop;
  before = page.next;
  messages.unshift(...page.messages);
  list.prepend(...page.messages.map(row));
  list.scrollTop = list.scrollHeight - height;
  while (messages.length > maxRows) {
    after = messages.pop()?.seq ?? after;
    list.lastElementChild?.remove();
  }
}

/** @param {import("./api.js").Page} page */
function append(page) {
  after = page.next;
  messages.push(...page.messages);
  list.append(...page.messages.map(row));
  const height = list.scrollHeight - list.scrollTop;
  while (messages.length > maxRows) {
    before = messages.shift()?.seq ?? before;
    list.firstElementChild?.remove();
  }
  list.scrollTop = list.scrollHeight - height;
}

/**
 * Chooses the next or the previous message that passes the filters.
 * @param {1 | -1} direction
 */
export function stepMessage(direction) {
  if (!filterKeys.some((key) => place[key])) return select(place.seq + direction);
  const next = direction > 0 ? messages.find((m) => m.seq > place.seq) : messages.findLast((m) => m.seq < place.seq);
  if (next) select(next.seq);
}

export function startMessages() {
  const form = byId("filters", HTMLFormElement);
  form.onsubmit = (event) => event.preventDefault();
  for (const key of filterKeys) {
    const input = form.elements.namedItem(key);
    if (input instanceof HTMLInputElement || input instanceof HTMLSelectElement) bind(input, key);
  }
  watch(["involving"], () => {
    const parts = [
      `Only messages from, to or about ${shortId(place.involving)}. `,
      link("Show all", () => go({ involving: "" })),
    ];
    say(byId("involving"), ...(place.involving ? parts : []));
  });
  watchLog(["seq", "tab", ...filterKeys], show);
  onSession(() => place.follow || grow());
  list.onscroll = grow;
  new ResizeObserver(() => covers() && highlight()).observe(list);
}
