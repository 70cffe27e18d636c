// The chosen message, and the tree of its causes and effects.

import { get } from "./api.js";
import { byId, choosable, empty, facts, fill, h, link, reveal, unpressed } from "./dom.js";
import { clock, digits, shortId } from "./format.js";
import { indented } from "./json.js";
import { kindLabel, sourceLabel, topic } from "./labels.js";
import { Latest } from "./latest.js";
import { go, place } from "./place.js";
import { hasMessages, onSession, session, watchLog } from "./session.js";
import { jump } from "./travel.js";

/** Deeper messages are not indented further. */
const maxDepth = 10;
/** Distant effects are searched for once the cursor has rested this long, in milliseconds. */
const restTime = 250;

const detail = byId("detail");
const causes = byId("causes");
const latest = new Latest(byId("message"), (problem) => showNothing("No message to show", problem));
const further = new Latest(causes, (problem) => causes.append(h("p", "more", problem)));

/** @type {import("./api.js").Chain | null} */
let chain = null;
let resting = 0;

/** @param {Parameters<typeof empty>} why */
function showNothing(...why) {
  chain = null;
  fill(detail, h("div", "bar", h("h2", "", "Message")), empty(...why));
  fill(causes);
}

/** @param {string} text */
const oneLine = (text) => h("div", { className: "clip", title: text }, text);

/** @param {string | undefined} id */
function componentLink(id) {
  return (
    id &&
    h(
      "span",
      "mono",
      link(shortId(id), () => go({ find: id })),
    )
  );
}

/** @param {import("./api.js").Detail} m */
function showDetail(m) {
  fill(
    detail,
    h(
      "div",
      "bar",
      h("h2", "subject clip", m.subject),
      h("span", "gap"),
      m.error && h("span", "badge bad", "refused"),
      h("span", "badge", m.kind),
    ),
    m.error && h("div", "strip bad", m.error),
    facts([
      ["Seq", digits(m.seq)],
      ["Time", clock(m.time)],
      ["Source", sourceLabel(m.source)],
      ["Cause", m.cause > 0 && link(`seq ${digits(m.cause)}`, () => jump(m.cause))],
      ["From", componentLink(m.from)],
      ["To", componentLink(m.to)],
      ["Audience", m.audience],
      ["Id", m.id && oneLine(m.id)],
      ["Stream", m.stream && oneLine(m.stream)],
      ["Reply", m.deferred && "in a later step"],
    ]),
    indented(m.data),
  );
}

/**
 * @param {import("./api.js").Message} m
 * @param {number} depth
 */
function node(m, depth) {
  const current = m.seq === chain?.message.seq;
  const element = h(
    "div",
    {
      className: `node${depth > 0 ? " effect" : ""}${m.error ? " refused" : ""}`,
      ariaCurrent: String(current),
    },
    kindLabel(m.kind),
    h("span", "subject clip", topic(m.subject)),
    h("span", "seq", String(m.seq)),
    sourceLabel(m.source),
  );
  element.style.setProperty("--depth", String(Math.min(depth, maxDepth)));
  return choosable(element, m.seq, () => jump(m.seq));
}

/**
 * @param {import("./api.js").Chain} c
 * @param {boolean} final whether the search for effects goes no further
 */
function showChain(c, final) {
  // A long chain of causes is indented only near its end.
  const skipped = Math.max(0, c.causes.length - maxDepth / 2);
  const depth = c.causes.length - skipped;
  const chosen = node(c.message, depth);
  const more = (/** @type {string} */ text) => h("p", "more", text);
  fill(
    causes,
    c.more_causes && more("Earlier causes are not shown."),
    c.causes.map((m, i) => node(m, Math.max(0, i - skipped))),
    chosen,
    c.effects.map((m) => node(m, depth + m.depth)),
    c.more_effects && more("Later effects are not shown."),
    c.trouble && h("p", "strip bad", `Further causes and effects cannot be read. ${c.trouble}`),
    final && !c.trouble && !c.more_effects && c.searched < session.last_seq && more(`Searched up to seq ${digits(c.searched)}.`),
    !c.trouble && c.effects.length === 0 && c.searched >= session.last_seq && more("Nothing followed from it."),
  );
  reveal(causes, chosen);
}

/** Goes to what caused the chosen message. */
export function goToCause() {
  if (chain?.message.cause) jump(chain.message.cause);
}

/** Goes to the first thing that followed from it. */
export function goToEffect() {
  if (chain?.effects.length) jump(chain.effects[0].seq);
}

function load() {
  clearTimeout(resting);
  further.cancel();
  if (!hasMessages()) return showNothing("No message chosen");
  latest.run(async (signal) => {
    const near = await get("why", { session: session.name, seq: place.seq, nearby: true }, signal);
    await unpressed(byId("message"), signal);
    chain = near;
    showDetail(chain.message);
    showChain(chain, false);
    if (chain.searched < session.last_seq && !chain.more_effects && !chain.trouble) resting = setTimeout(searchFurther, restTime);
  });
}

function searchFurther() {
  if (chain?.message.seq !== place.seq) return;
  further.run(async (signal) => {
    const whole = await get("why", { session: session.name, seq: place.seq }, signal);
    await unpressed(causes, signal);
    const { scrollTop } = causes;
    showChain((chain = whole), true);
    causes.scrollTop = scrollTop;
  });
}

export function startMessage() {
  watchLog(["seq"], load);
  // The effects of a message at the end of a live session are still to come.
  let end = session.last_seq;
  onSession((switched) => {
    if (!switched && chain?.searched === end && chain.effects.length === 0) searchFurther();
    end = session.last_seq;
  });
}
