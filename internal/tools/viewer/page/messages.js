// The message list: a window of rows around the cursor, which grows at either
// end as it is scrolled.

import { get } from "./api.js";
import { byId, empty, fill, h, reveal } from "./dom.js";
import { filtered, filterKeys, noMatch, query } from "./filters.js";
import { clock, percent } from "./format.js";
import { inline } from "./json.js";
import { kindLabel, sourceLabel, topic } from "./labels.js";
import { Latest } from "./latest.js";
import { go, place } from "./place.js";
import { hasMessages, onSession, session, watchLog } from "./session.js";
import { select } from "./travel.js";

/** @typedef {import("./api.js").Message} Message */

const pageSize = 32;
const maxRows = 400;
/** More rows are fetched when an end of the list is this near, in pixels. */
const nearEnd = 200;

const list = byId("rows");
const status = byId("searching");
const loading = new Latest(byId("messages"), (problem) => {
  forget();
  fill(list, empty("No messages to show", problem));
  fill(status);
});
const growing = new Latest(status, (problem) => fill(status, problem));

/** @type {Message[]} every match between before and after, which are not searched yet */
let messages = [];
let before = 0;
let after = 0;
/** The query that the rows answer, as text. */
let listed = "";
/** Why the list cannot grow further at an end. */
let trouble = { before: "", after: "" };

const sameQuery = () => listed === JSON.stringify(query());
/** Whether the rows will do for the cursor. Under Follow they grow towards it, so that a search does not start over. */
const covers = () => sameQuery() && before < place.seq && (place.seq < after || place.follow);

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
  if (!covers()) return load();
  if (!place.follow) loading.cancel();
  highlight();
}

/** Lists the messages around the cursor afresh. */
function load() {
  loading.run(async (signal) => {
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
    list.classList.toggle("filtered", filtered());
    fill(list, messages.map(row));
    highlight(seq);
    setTimeout(grow);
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
  if (!listed || status.ariaBusy === "true" || loading.busy || place.tab !== "log") return;
  growing.run(async (signal) => {
    for (let end = wantedEnd(); end; end = wantedEnd()) {
      const back = end === "before";
      const page = await get("messages", { ...JSON.parse(listed), from: back ? before : after, back, limit: pageSize }, signal);
      if (place.follow && !back && page.messages.length === pageSize) return load(); // the game is too fast to list it all
      const wasEmpty = messages.length === 0;
      if (wasEmpty && page.messages.length > 0) fill(list);
      trouble[end] = page.trouble ?? "";
      (back ? prepend : append)(page);
      if (wasEmpty || place.follow) highlight();
      const searched = (after - before - 1) / (session.last_seq - session.first_seq + 1);
      fill(status, page.messages.length < pageSize && wantedEnd() && `Searching… ${percent(searched)}`);
    }
    fill(status, trouble.after || trouble.before);
    if (messages.length === 0 && !noMatch.isConnected) fill(list, noMatch);
  });
}

/** Holds the rows still, for a user who has reached for them. */
function stopFollowing() {
  if (place.follow && sameQuery()) loading.cancel();
  go({ follow: false });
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
  if (!filtered()) return select(place.seq + direction);
  const next = direction > 0 ? messages.find((m) => m.seq > place.seq) : messages.findLast((m) => m.seq < place.seq);
  if (next) select(next.seq);
}

export function startMessages() {
  watchLog(["seq", "tab", ...filterKeys], show);
  onSession(() => place.follow || grow());
  list.onscroll = grow;
  list.onpointerdown = stopFollowing;
  list.addEventListener("wheel", stopFollowing, { passive: true });
  new ResizeObserver(() => covers() && highlight()).observe(list);
}
