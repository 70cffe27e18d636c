// One slot: its metadata and records, or how it differs from another.

import { get } from "./api.js";
import { byId, empty, facts, fill, h, link } from "./dom.js";
import { clock, count, date, digits, shortId } from "./format.js";
import { inline, side } from "./json.js";
import { diffLabel } from "./labels.js";
import { Latest } from "./latest.js";
import { Opened } from "./opened.js";
import { place, visit, watch } from "./place.js";
import { session } from "./session.js";
import { listSlots, relistEvery, thumbnail } from "./slots.js";
import { TreeView } from "./tree.js";

const pane = byId("slot");
const search = byId("slot-find", HTMLInputElement);
const latest = new Latest(pane, (problem) => fill(pane, empty("This slot cannot be shown", problem)));
const opened = new Opened(load);
const tree = new TreeView(opened);

/**
 * @param {import("./api.js").Slot} slot
 * @param {number} records
 */
function about(slot, records) {
  const moment = `seq ${digits(slot.seq)} of ${slot.session}`;
  const open = () => visit({ tab: "log", session: slot.session, seq: slot.seq, follow: false, from: 0, to: 0 });
  return h(
    "div",
    "about",
    slot.thumbnail && thumbnail(slot),
    facts([
      ["Saved", date(slot.saved)],
      ["Play time", clock(slot.play_time, 0)],
      ["Scene", slot.scene],
      ["Game", slot.game],
      ["Records", digits(records)],
      ["Taken at", slot.session && (session.sessions.includes(slot.session) ? link(moment, open) : moment)],
      ...slot.custom.map(([name, value]) => /** @type {[string, Node]} */ ([name, inline(value)])),
    ]),
  );
}

/**
 * @param {import("./api.js").Diff} diff
 * @param {string[]} names of the two slots
 */
function diffTable(diff, names) {
  if (diff.size === 0) return [empty(search.value ? "No record that matches differs" : "The two slots hold the same game state")];
  const rows = diff.records.flatMap((r) => [
    h(
      "tr",
      "record",
      h(
        "th",
        { colSpan: 3 },
        h("span", "", r.type),
        h("span", { className: "mono dim", title: r.id }, shortId(r.id)),
        h("span", "dim", r.scene),
        diffLabel(r.kind),
      ),
    ),
    ...r.changes.map((c) =>
      h(
        "tr",
        "",
        h("td", "", c.field === "." ? h("span", "absent", "all fields") : c.field),
        h("td", "from", side(c.from)),
        h("td", "to", side(c.to)),
      ),
    ),
    r.size > r.changes.length &&
      h("tr", "", h("td", { colSpan: 3 }, opened.more(`changes/${r.id}`, r.changes.length, r.size, "field"))),
  ]);
  const head = h(
    "tr",
    "",
    h("th", "", `${count(diff.size, "record")} differ${diff.size === 1 ? "s" : ""}`),
    names.map((name) => h("th", "clip", name)),
  );
  return [
    h("table", "diff", h("thead", "", head), h("tbody", "", rows)),
    opened.more("changes", diff.records.length, diff.size, "record"),
  ];
}

function load() {
  if (place.tab !== "saves" || !place.slot) return;
  fill(byId("slot-name"), place.slot, place.against && [h("span", "dim", " → "), place.against]);
  latest.run(async (signal) => {
    const { slot, against } = place;
    const [find, open] = [search.value, opened.param];
    if (against) return void fill(pane, diffTable(await get("diff", { slot, against, find, open }, signal), [slot, against]));
    const answer = await get("slot", { slot, find, open }, signal);
    fill(pane, about(answer.about, answer.records), h("div", "", tree.draw(answer.tree, find)));
  });
}

export function startSlot() {
  search.oninput = load;
  watch(["tab", "slot", "against"], load);
  setInterval(() => listSlots(load), relistEvery);
}
