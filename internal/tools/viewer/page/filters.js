// The filters of the message list, and how many messages pass them.

import { stream } from "./api.js";
import { byId, empty, fill, h, link, say } from "./dom.js";
import { count, digits, shortId } from "./format.js";
import { Latest } from "./latest.js";
import { bind, go, place, watch } from "./place.js";
import { onSession, session, watchLog } from "./session.js";

const noFilter = { text: "", subject: "", source: "", kind: "", involving: "" };

export const filterKeys = /** @type {(keyof typeof noFilter)[]} */ (Object.keys(noFilter));
export const filtered = () => filterKeys.some((key) => place[key]);
export const query = () => ({ session: session.name, ...Object.fromEntries(filterKeys.map((key) => [key, place[key]])) });

const matches = byId("matches");
const counting = new Latest(matches, () => fill(matches)); // the list says what is wrong with a filter

/** What has been counted for the present filters. */
let counted = { count: 0, searched: 0 };

/** What the session has, for a filter to match. */
let known = { sources: [""], domains: [""] };
const hints = h("span", "");

/** What the list shows when it is empty. It is made once, since replacing it under the pointer would swallow a click. */
export const noMatch = empty(
  "No message matches",
  hints,
  link("Clear the filters", () => go(noFilter)),
);

function hint() {
  fill(
    hints,
    place.subject && `Domains in this session: ${known.domains.join(", ")}\n`,
    place.source && `Sources in this session: ${known.sources.join(", ")}\n`,
  );
}

/** @param {typeof known} fresh */
export function suggest({ sources, domains }) {
  if (JSON.stringify(known) === JSON.stringify({ sources, domains })) return;
  known = { sources, domains };
  const option = (/** @type {string} */ value) => h("option", { value });
  fill(byId("sources"), sources.map(option));
  fill(byId("subjects"), ["-lifecycle.tick", ...domains].map(option));
  hint();
}

/** Counts the matches among the messages that have not been counted yet. */
function countOn() {
  if (!filtered()) return void fill(matches, count(session.last_seq - session.first_seq + 1, "message"));
  if (counting.busy) return;
  counting.run(async (signal) => {
    const afresh = counted.searched === 0;
    const show = (/** @type {string} */ doubt) =>
      fill(matches, `${doubt}${digits(counted.count)} ${counted.count === 1 ? "match" : "matches"}`);
    do {
      const earlier = counted.count;
      for await (const { count: found, searched, trouble } of stream(
        "count",
        { ...query(), from: counted.searched + 1 },
        signal,
      )) {
        counted = { count: earlier + found, searched: trouble ? Infinity : searched };
        show(trouble || (afresh && searched < session.last_seq) ? "At least " : "");
      }
    } while (counted.searched < session.last_seq);
  });
}

export function startFilters() {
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
  watch(["subject", "source"], hint);
  watchLog(filterKeys, () => {
    counting.cancel();
    counted = { count: 0, searched: 0 };
    fill(matches);
    countOn();
  });
  onSession(() => counted.searched < session.last_seq && countOn());
}
